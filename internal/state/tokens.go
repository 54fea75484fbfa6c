package state

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
	"unicode"

	"lading/internal/report"
)

// Role is what a token may do.
type Role string

// The roles. Each may do all that those before it may.
const (
	Read  Role = "read"
	Write Role = "write"
	Admin Role = "admin"
)

func (r Role) rank() int { return slices.Index([]Role{Read, Write, Admin}, r) }

// Allows reports whether r includes the needed role.
func (r Role) Allows(needed Role) bool { return r.rank() >= 0 && r.rank() >= needed.rank() }

// Token is a key to the server. Only its secret's hash is stored.
type Token struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	// MaxUploadBytes, unless 0, takes the place of the server's limit.
	MaxUploadBytes int64     `json:"max_upload_bytes,omitempty"`
	CreatedAt      time.Time `json:"created_at"`
	RevokedAt      time.Time `json:"revoked_at,omitzero"`
}

const selectTokens = `SELECT id, name, role, max_upload_bytes, created_at, revoked_at FROM tokens `

func (t *Token) fields() []any {
	return []any{&t.ID, &t.Name, &t.Role, &t.MaxUploadBytes, instant{&t.CreatedAt}, instant{&t.RevokedAt}}
}

// CreateToken returns a new token with its secret, which cannot be had again.
func (db *DB) CreateToken(ctx context.Context, name string, role Role, maxUploadBytes int64) (Token, string, error) {
	const longest = 100
	if strings.TrimSpace(name) == "" || len(name) > longest || name != storable(name) || strings.ContainsFunc(name, unicode.IsControl) || role.rank() < 0 {
		return Token{}, "", report.Invalid.Errorf("invalid_option", "a token needs a role, and a name of 1 to %d bytes on one line", longest)
	}
	token := Token{ID: NewID(), Name: name, Role: role, MaxUploadBytes: maxUploadBytes, CreatedAt: time.UnixMilli(now()).UTC()}
	secret := "lading_" + strings.ToLower(rand.Text())
	made, err := change(ctx, db.sql, `INSERT INTO tokens (id, name, role, hash, max_upload_bytes, created_at) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		token.ID, name, role, digest(secret), maxUploadBytes, stamp(token.CreatedAt))
	if err != nil {
		return Token{}, "", err
	}
	if !made {
		return Token{}, "", report.Conflict.Errorf("token_name_taken", "there is a token named %s already",
			report.Quote(name)).Try("choose another name, or revoke that token first")
	}
	return token, secret, db.guard.mark()
}

// Tokens lists every token, revoked or not, oldest first.
func (db *DB) Tokens(ctx context.Context) ([]Token, error) {
	return all(ctx, db.sql, (*Token).fields, selectTokens+`ORDER BY id`)
}

// RevokeToken ends the token with this name or id, and its sessions with it.
func (db *DB) RevokeToken(ctx context.Context, nameOrID string) error {
	found, err := change(ctx, db.sql, `UPDATE tokens SET revoked_at = $1 WHERE revoked_at = 0 AND (name = $2 OR id = $2)`, now(), storable(nameOrID))
	if err == nil && !found {
		err = report.Missing.Errorf("no_such_token", "no token in use has the name or id %s", report.Quote(nameOrID)).
			Try("see them with: %s", report.Run("token", "list"))
	}
	return err
}

// TokenOf returns the live token with this secret, or nil.
func (db *DB) TokenOf(ctx context.Context, secret string) (*Token, error) {
	return first(ctx, db.sql, (*Token).fields, selectTokens+`WHERE hash = $1 AND revoked_at = 0`, digest(secret))
}

// CreateSession returns a secret that stands for the token until the given time.
func (db *DB) CreateSession(ctx context.Context, token *Token, until time.Time) (string, error) {
	secret := rand.Text()
	_, err := db.sql.ExecContext(ctx, `INSERT INTO sessions (hash, token_id, expires_at) VALUES ($1, $2, $3)`, digest(secret), token.ID, stamp(until))
	return secret, err
}

// TokenOfSession returns the live token of a live session, or nil.
func (db *DB) TokenOfSession(ctx context.Context, secret string) (*Token, error) {
	return first(ctx, db.sql, (*Token).fields,
		selectTokens+`WHERE revoked_at = 0 AND id = (SELECT token_id FROM sessions WHERE hash = $1 AND expires_at > $2)`, digest(secret), now())
}

// EndSession forgets a session.
func (db *DB) EndSession(ctx context.Context, secret string) error {
	_, err := db.sql.ExecContext(ctx, `DELETE FROM sessions WHERE hash = $1`, digest(secret))
	return err
}
