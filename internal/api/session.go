package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"lading/internal/state"
)

const (
	sessionCookie   = "lading_session"
	sessionLifetime = 7 * 24 * time.Hour
)

// Session says who is calling, and what the server can do.
type Session struct {
	SignInRequired bool       `json:"signInRequired"`
	SignedIn       bool       `json:"signedIn"`
	Name           string     `json:"name"`
	Role           state.Role `json:"role"`
	CSRFToken      string     `json:"csrfToken,omitempty" doc:"With the cookie, send it as X-CSRF-Token on all but GET and HEAD."`
	Target         string     `json:"target"`
	Can            Abilities  `json:"can"`
}

// Abilities are the routes that not every target can serve.
type Abilities struct {
	Query   bool `json:"query"`
	Alter   bool `json:"alter"`
	Undo    bool `json:"undo"`
	Drop    bool `json:"drop"`
	Rejects bool `json:"rejects"`
}

// SignIn trades a token for a cookie.
type SignIn struct {
	Token string `json:"token"`
}

// csrfToken can be had only by a page that can read this server's replies.
func (c caller) csrfToken() string {
	if c.session == "" {
		return ""
	}
	sum := sha256.Sum256([]byte("csrf " + c.session))
	return hex.EncodeToString(sum[:])
}

func (g *gate) getSession(ctx context.Context, _ *nothing) (*reply[Session], error) {
	c := exchangeOf(ctx).caller
	return ok(Session{
		SignInRequired: g.hasTokens.Load(), SignedIn: c.Role != "", Name: c.Name, Role: c.Role, CSRFToken: c.csrfToken(),
		Target: g.target, Can: g.abilities,
	})
}

func (g *gate) signIn(ctx context.Context, in *struct{ Body SignIn }) (*reply[Session], error) {
	token, err := g.state.TokenOf(ctx, strings.TrimSpace(in.Body.Token))
	if err != nil {
		return nil, err
	} else if token == nil {
		return nil, unauthenticated()
	}
	secret, err := g.state.CreateSession(ctx, token, time.Now().Add(sessionLifetime))
	if err != nil {
		return nil, err
	}
	x := exchangeOf(ctx)
	x.caller = caller{*token, secret}
	x.setCookie(secret, int(sessionLifetime.Seconds()))
	return g.getSession(ctx, nil)
}

func (g *gate) signOut(ctx context.Context, _ *nothing) (*nothing, error) {
	x := exchangeOf(ctx)
	x.setCookie("", -1)
	return nil, g.state.EndSession(ctx, x.caller.session)
}

func (x *exchange) setCookie(value string, seconds int) {
	http.SetCookie(x, &http.Cookie{
		Name: sessionCookie, Value: value, Path: prefix, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: x.request.TLS != nil || x.request.Header.Get("X-Forwarded-Proto") == "https",
	})
}
