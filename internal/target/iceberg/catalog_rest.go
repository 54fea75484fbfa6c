package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"lading/internal/bucket"
	"lading/internal/report"
	"lading/internal/schema"
)

// RESTOptions are the settings of a REST catalog. All may be empty.
type RESTOptions struct {
	// Warehouse is the catalog's own name for the warehouse.
	Warehouse string
	// Prefix follows /v1/ in each request, for a catalog that does not give one itself.
	Prefix string
	// Token is a bearer token. Credential, CLIENT_ID:SECRET, obtains one for Scope instead.
	Token, Credential, Scope string
}

// restCatalog is an Iceberg REST catalog.
//
// Its requirements cannot say "nothing at all has changed". So each of our
// commits moves the main branch, and requires that the branch has not moved.
type restCatalog struct {
	client  *rest.Catalog
	address string
	secrets []string
}

func openREST(ctx context.Context, address string, o RESTOptions) (*restCatalog, error) {
	if u, err := url.Parse(address); err != nil || u.User != nil || u.RawQuery != "" {
		return nil, report.Internal.Errorf(codeCatalog, "the REST catalog's URL must be plain, with no credentials and no query").
			Try("put the secret in LADING_CATALOG_TOKEN or LADING_CATALOG_CREDENTIAL")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = catalogPatience
	c := &restCatalog{address: address, secrets: []string{o.Token, o.Credential[strings.Index(o.Credential, ":")+1:]}}
	var err error
	c.client, err = rest.NewCatalog(ctx, CatalogName, address, rest.WithCustomTransport(transport), rest.WithWarehouseLocation(o.Warehouse),
		rest.WithOAuthToken(o.Token), rest.WithCredential(o.Credential), rest.WithScope(o.Scope), rest.WithPrefix(o.Prefix))
	return c, c.explain(ctx, err)
}

// explain leaves out the secrets, which a server may quote.
func (c *restCatalog) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	problem := bucket.Redact(err.Error())
	for _, secret := range c.secrets {
		if secret != "" {
			problem = strings.ReplaceAll(problem, secret, "***")
		}
	}
	return report.Internal.Errorf(codeCatalog, "the catalog at %s failed: %s", c.address, problem).
		Try("check that it is running, and the catalog's warehouse, prefix and token or credential")
}

// tables lists the namespaces at the top only, since a table's name has two parts.
func (c *restCatalog) tables(ctx context.Context) (names []schema.TableName, err error) {
	namespaces, err := c.client.ListNamespaces(ctx, nil)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	for _, namespace := range slices.DeleteFunc(namespaces, func(n table.Identifier) bool { return len(n) != 1 }) {
		for id, err := range c.client.ListTables(ctx, namespace) {
			if err != nil {
				return nil, c.explain(ctx, err)
			}
			names = append(names, schema.TableName{Namespace: namespace[0], Name: id[len(id)-1]})
		}
	}
	return sorted(names), nil
}

func (c *restCatalog) lookup(ctx context.Context, name schema.TableName) (listing, error) {
	loaded, err := c.client.LoadTable(ctx, table.Identifier{name.Namespace, name.Name})
	if errors.Is(err, icecatalog.ErrNoSuchTable) || errors.Is(err, icecatalog.ErrNoSuchNamespace) {
		return listing{}, nil
	} else if err != nil {
		return listing{}, c.explain(ctx, err)
	}
	pointer, metadata := loaded.MetadataLocation(), loaded.Metadata()
	return listing{pointer: pointer, stamp: fmt.Sprint(pointer, metadata.TableUUID(), metadata.Properties()[ledgerHashProperty]), metadata: metadata}, nil
}

func (c *restCatalog) swap(ctx context.Context, m move) (err error) {
	id := table.Identifier{m.name.Namespace, m.name.Name}
	switch {
	case m.drops():
		// A drop takes no requirements. The turn that the caller holds keeps other Ladings out after this look.
		if now, err := c.lookup(ctx, m.name); err != nil || now.stamp != m.from.stamp {
			return cmp.Or(err, errConflict)
		}
		err = c.client.DropTable(ctx, id)
	case m.from.pointer == "":
		if exists, _ := c.client.CheckNamespaceExists(ctx, id[:1]); !exists {
			if err := c.client.CreateNamespace(ctx, id[:1], nil); err != nil && !errors.Is(err, icecatalog.ErrNamespaceAlreadyExists) {
				return c.explain(ctx, err)
			}
		}
		_, _, err = c.client.CommitTable(ctx, id, []table.Requirement{table.AssertCreate()}, append(creation(m.from.metadata), m.updates...))
		if err == nil {
			return c.confirmCreation(ctx, m)
		}
	default:
		_, _, err = c.client.CommitTable(ctx, id, unchanged(m.from.metadata), m.updates)
	}
	if errors.Is(err, rest.ErrCommitFailed) || m.from.pointer != "" && errors.Is(err, icecatalog.ErrNoSuchTable) {
		// A catalog that refuses for a reason of its own would be asked for ever.
		if now, failure := c.lookup(ctx, m.name); failure != nil || now.stamp != m.from.stamp {
			return errConflict
		}
	}
	return c.explain(ctx, err)
}

// confirmCreation looks for the new table, since SeaweedFS says yes to each of several that race to make one.
func (c *restCatalog) confirmCreation(ctx context.Context, m move) error {
	now, err := c.lookup(ctx, m.name)
	if err == nil && now.metadata != nil && now.metadata.TableUUID() != m.from.metadata.TableUUID() {
		return errConflict
	}
	return err
}

// creation has the updates that make the blank from which a first commit starts.
func creation(blank table.Metadata) []table.Update {
	properties, order := ice.Properties{table.MetadataDeleteAfterCommitEnabledKey: "true"}, table.UnsortedSortOrder
	maps.Copy(properties, blank.Properties())
	return []table.Update{
		table.NewAssignUUIDUpdate(blank.TableUUID()), table.NewUpgradeFormatVersionUpdate(formatVersion),
		table.NewAddSchemaUpdate(blank.CurrentSchema()), table.NewSetCurrentSchemaUpdate(blank.CurrentSchema().ID),
		table.NewAddPartitionSpecUpdate(ice.UnpartitionedSpec, true), table.NewSetDefaultSpecUpdate(blank.DefaultPartitionSpec()),
		table.NewAddSortOrderUpdate(&order), table.NewSetDefaultSortOrderUpdate(order.OrderID()),
		table.NewSetPropertiesUpdate(properties),
	}
}

func unchanged(base table.Metadata) []table.Requirement {
	var snapshot *int64
	if current := base.CurrentSnapshot(); current != nil {
		snapshot = &current.SnapshotID
	}
	return []table.Requirement{
		table.AssertTableUUID(base.TableUUID()), table.AssertRefSnapshotID(table.MainBranch, snapshot),
		table.AssertCurrentSchemaID(base.CurrentSchema().ID), table.AssertLastAssignedFieldID(base.LastColumnID()),
		table.AssertDefaultSpecID(base.DefaultPartitionSpec()),
	}
}

func (*restCatalog) writesMetadata() bool { return true }

func (c *restCatalog) close() error { return c.client.Close() }
