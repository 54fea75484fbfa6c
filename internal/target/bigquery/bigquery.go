// Package bigquery is the target for BigQuery. Package remote does the
// loading; this one signs in, runs jobs, and spells BigQuery's SQL.
package bigquery

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	bq "cloud.google.com/go/bigquery"
	"golang.org/x/oauth2"
	"google.golang.org/api/option"

	"lading/internal/report"
	"lading/internal/target/remote"
)

// Config says which dataset to load into.
type Config struct {
	Project, Dataset string
	// CredentialsFile is a service account's key. Without it, Application Default Credentials are used.
	CredentialsFile string
	// Endpoint is the URL of the API's host, where that is not the usual one.
	Endpoint string
	// JSONLists keeps every list as JSON, which can hold nulls as an ARRAY cannot.
	JSONLists bool
	// Patience is how long a request is repeated while BigQuery is unavailable. It is two minutes where it is 0.
	Patience time.Duration
	remote.Config
}

// Open returns the target, without connecting or looking for credentials.
func Open(config Config) (*remote.Warehouse, error) {
	p, err := newProject(config)
	if err != nil {
		return nil, err
	}
	config.FewFiles = true // a table takes 1,500 load jobs a day, and each uploads one file
	return remote.New(p.dialect, p, config.Config), nil
}

// project implements remote.Driver.
type project struct {
	dialect
	patience time.Duration
	// One of client and dryRun is set.
	client *bq.Client
	dryRun io.Writer
	signIn *signIn

	mu sync.Mutex
	// location is the dataset's, once known. Jobs run there, and can be found only there.
	location string
}

func newProject(config Config) (*project, error) {
	p := &project{
		dialect:  dialect{projectID: config.Project, dataset: config.Dataset, jsonLists: config.JSONLists},
		patience: cmp.Or(config.Patience, 2*time.Minute), dryRun: config.DryRun, signIn: &signIn{keyFile: config.CredentialsFile},
	}
	if p.dryRun != nil {
		return p, nil
	}
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: p.signIn}})}
	if config.Endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(config.Endpoint, "/")+"/bigquery/v2/"))
	}
	var err error
	p.client, err = bq.NewClient(context.Background(), config.Project, options...)
	return p, err
}

// Session implements remote.Driver.
func (p *project) Session(ctx context.Context) (remote.Session, error) {
	if p.dryRun != nil {
		return &session{project: p}, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.location == "" {
		dataset, err := call(ctx, p, p.patience, p.client.Dataset(p.dataset).Metadata)
		if statusOf(err) == http.StatusNotFound {
			return nil, report.Setup.Errorf("invalid_config", "BigQuery has no dataset %s in project %s", p.dataset, p.projectID).
				Try("check project and dataset under load in the config file, or make the dataset: bq mk --dataset %s:%s", p.projectID, p.dataset)
		} else if err != nil {
			return nil, failure(ctx, "describe the dataset "+p.dataset, err)
		}
		p.location = dataset.Location
	}
	return &session{project: p}, nil
}

// Reaches implements remote.Driver. A load job takes an asterisk for a wildcard, and splits at commas.
func (*project) Reaches(location string) bool {
	return strings.HasPrefix(location, "gs://") && !strings.ContainsAny(location, "*,")
}

// Close implements remote.Driver.
func (p *project) Close() error {
	if p.client == nil {
		return nil
	}
	return p.client.Close()
}
