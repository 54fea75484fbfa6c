// Package snowtest is a stand-in for Snowflake, for tests. It speaks the
// driver's protocol on loopback and runs statements on DuckDB. It refuses any
// statement, word or option that it does not know, and has the quirks that were
// reported from a live account. It shows what we believe of Snowflake, no more.
package snowtest

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"lading/internal/duck"
)

// What the account has.
const (
	Password    = "not-a-secret"
	AccessToken = "not-a-token"
	Database    = "RAW"
	Schema      = "BILLING"
	Integration = "STAGING"
)

// Fault is something that goes wrong with a statement.
type Fault int

// The faults.
const (
	Refuse      Fault = iota + 1 // it fails
	LoseRequest                  // a proxy answers in its place
	LoseReply                    // it runs, and a proxy answers in its place
	HangUp                       // it runs and the connection breaks, so that the driver asks again
	ExpireToken                  // the driver must first renew its token
	SignOut                      // the session has ended
)

// Statement is one that has arrived. An interceptor may change it, or wait.
type Statement struct {
	SQL   string
	Fault Fault
}

// Server is a running stand-in.
type Server struct {
	// DB is where the tables are. A VARIANT is a struct whose doc is its JSON.
	DB *sql.DB
	// These are set before the first connection. PublicKey is the user's, Buckets
	// has the folder that stands for each URL, and Ignored is a session parameter to pass over.
	PublicKey *rsa.PublicKey
	Buckets   map[string]string
	Ignored   string
	// ShortCopy has each COPY leave out a row, without a word.
	ShortCopy bool

	address, folder string
	// lock is held by a transaction from its first UPDATE, and by DDL.
	lock chan struct{}

	mu        sync.Mutex
	sessions  map[string]*session
	intercept func(*Statement)
	log       []string
	granted   map[string]bool
}

// Start runs a stand-in until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{folder: t.TempDir(), lock: make(chan struct{}, 1), sessions: map[string]*session{}, granted: map[string]bool{}}
	var err error
	if s.DB, err = duck.Open(t.Context(), duck.Config{TempDir: s.folder}); err == nil {
		_, err = s.DB.ExecContext(t.Context(), setup)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.DB.SetMaxIdleConns(0) // so that temporary tables end with their session
	routes := http.NewServeMux()
	routes.HandleFunc("POST /session/v1/login-request", s.login)
	routes.HandleFunc("POST /session/token-request", s.renew)
	routes.HandleFunc("POST /queries/v1/query-request", s.query)
	routes.HandleFunc("POST /queries/v1/abort-request", func(w http.ResponseWriter, _ *http.Request) { reply(w, success(nil)) })
	routes.HandleFunc("POST /session", func(w http.ResponseWriter, r *http.Request) {
		s.end(tokenOf(r))
		reply(w, success(nil))
	})
	web := httptest.NewServer(routes)
	s.address = web.Listener.Addr().String()
	t.Cleanup(func() {
		web.Close()
		for token := range s.sessions {
			s.end(token)
		}
		_ = s.DB.Close()
	})
	return s
}

// Env returns the variables that sign in with a password.
func (s *Server) Env() map[string]string {
	host, port, _ := net.SplitHostPort(s.address)
	return map[string]string{
		"SNOWFLAKE_ACCOUNT": "test", "SNOWFLAKE_USER": "tester", "SNOWFLAKE_PASSWORD": Password, "SNOWFLAKE_DATABASE": Database,
		"SNOWFLAKE_SCHEMA": Schema, "SNOWFLAKE_HOST": host, "SNOWFLAKE_PORT": port, "SNOWFLAKE_PROTOCOL": "http",
	}
}

// Intercept has every later statement pass through a function, which may be nil.
func (s *Server) Intercept(intercept func(*Statement)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Log returns the statements that have arrived.
func (s *Server) Log() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

// Granted reports whether a table, named as statements name it, has kept its grants since it was first made.
func (s *Server) Granted(table string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.granted[table]
}

type object = map[string]any

func success(data any) object { return object{"success": true, "data": data} }

// refusal is an error with Snowflake's number for it.
type refusal struct{ code, message string }

func (r refusal) Error() string { return r.message }

func failure(err error) object {
	known := refusal{"100000", err.Error()}
	errors.As(err, &known)
	return object{"success": false, "code": known.code, "message": known.message, "data": object{"sqlState": "42000"}}
}

func reply(w http.ResponseWriter, answer object) { _ = json.NewEncoder(w).Encode(answer) }

func tokenOf(r *http.Request) string {
	return strings.Trim(strings.TrimPrefix(r.Header.Get("Authorization"), "Snowflake Token="), `"`)
}

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Data struct {
			Password, Token, Authenticator string
			Parameters                     map[string]any `json:"SESSION_PARAMETERS"`
		}
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	byToken := request.Data.Token == AccessToken &&
		(request.Data.Authenticator == "PROGRAMMATIC_ACCESS_TOKEN" || request.Data.Authenticator == "OAUTH")
	if err == nil && request.Data.Password != Password && !byToken && !s.signed(request.Data.Token) {
		err = refusal{"390100", "Incorrect username or password was specified."}
	}
	if where := r.URL.Query(); err == nil && (where.Get("databaseName") != Database || where.Get("schemaName") != Schema) {
		err = refusal{"390201", "The requested database or schema does not exist or not authorized."}
	}
	var conn *sql.Conn
	if err == nil {
		conn, err = s.DB.Conn(context.Background())
	}
	if err != nil {
		reply(w, failure(err))
		return
	}
	fresh := &session{server: s, conn: conn, zone: "America/Los_Angeles", stages: map[string]string{}, replies: map[string]object{}}
	delete(request.Data.Parameters, s.Ignored)
	if zone, set := request.Data.Parameters["TIMEZONE"].(string); set {
		fresh.zone = zone
	}
	for _, kind := range []string{"DATE", "TIME", "TIMESTAMP"} {
		if request.Data.Parameters[kind+"_INPUT_FORMAT"] != "AUTO" {
			fresh.localFormats = append(fresh.localFormats, kind)
		}
	}
	token := rand.Text()
	s.mu.Lock()
	s.sessions[token] = fresh
	s.mu.Unlock()
	reply(w, success(object{"token": token, "masterToken": token, "sessionId": 1, "parameters": []object{{"name": "CLIENT_TELEMETRY_ENABLED", "value": false}}}))
}

func (s *Server) signed(jwt string) bool {
	dot := strings.LastIndexByte(jwt, '.')
	if dot < 0 || s.PublicKey == nil {
		return false
	}
	digest := sha256.Sum256([]byte(jwt[:dot]))
	signature, _ := base64.RawURLEncoding.DecodeString(jwt[dot+1:])
	return rsa.VerifyPKCS1v15(s.PublicKey, crypto.SHA256, digest[:], signature) == nil
}

func (s *Server) renew(w http.ResponseWriter, r *http.Request) {
	old, token := tokenOf(r), rand.Text()
	s.mu.Lock()
	s.sessions[token] = s.sessions[old]
	delete(s.sessions, old)
	s.mu.Unlock()
	reply(w, success(object{"sessionToken": token, "masterToken": token, "sessionId": 1}))
}

func (s *Server) end(token string) {
	s.mu.Lock()
	ended := s.sessions[token]
	delete(s.sessions, token)
	s.mu.Unlock()
	if ended != nil {
		ended.close()
	}
}

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	var request struct{ SQLText string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		reply(w, failure(err))
		return
	}
	statement := Statement{SQL: request.SQLText}
	s.mu.Lock()
	current, intercept := s.sessions[tokenOf(r)], s.intercept
	s.log = append(s.log, statement.SQL)
	s.mu.Unlock()
	if intercept != nil {
		intercept(&statement)
	}
	var answer object
	switch {
	case current == nil || statement.Fault == SignOut:
		s.end(tokenOf(r))
		answer = failure(refusal{"390114", "Authentication token has expired.  The user must authenticate again."})
	case statement.Fault == ExpireToken:
		answer = failure(refusal{"390112", "Your session has expired. Please login again."})
	case statement.Fault == Refuse:
		answer = failure(refusal{"003001", "Insufficient privileges to operate on this object."})
	case statement.Fault != LoseRequest:
		answer = current.answer(r.URL.Query().Get("requestId"), statement.SQL)
	}
	switch statement.Fault {
	case LoseRequest, LoseReply:
		http.Error(w, "the proxy lost track of this request", http.StatusBadRequest)
	case HangUp:
		panic(http.ErrAbortHandler)
	default:
		reply(w, answer)
	}
}
