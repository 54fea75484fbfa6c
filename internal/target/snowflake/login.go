package snowflake

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/youmark/pkcs8"

	"lading/internal/report"
)

// login turns settings into the driver's. Those that only other tools know are passed over.
func (s settings) login() (c gosnowflake.Config, err error) {
	c = gosnowflake.Config{
		Application: "Lading", CleanupTimeout: 10 * time.Second,
		Account: s.get("account", "accountname"), User: s.get("user", "username"), Password: s.get("password"),
		Host: s.get("host"), Protocol: s.get("protocol"), Region: s.get("region"), Passcode: s.get("passcode", "mfa_passcode"),
		Token: s.get("token"), TokenFilePath: expandHome(s.get("token_file_path"), s.getenv),
		OauthClientID: s.get("oauth_client_id"), OauthClientSecret: s.get("oauth_client_secret"), OauthScope: s.get("oauth_scope"),
		OauthAuthorizationURL: s.get("oauth_authorization_url"), OauthTokenRequestURL: s.get("oauth_token_request_url"),
		OauthRedirectURI: s.get("oauth_redirect_uri"), WorkloadIdentityProvider: s.get("workload_identity_provider"),
		ProxyHost: s.get("proxy_host"), ProxyUser: s.get("proxy_user"), ProxyPassword: s.get("proxy_password"), NoProxy: s.get("no_proxy"),
	}
	if c.Account == "" {
		return c, invalid("the Snowflake connection has no account").Try("set account in the connection, or SNOWFLAKE_ACCOUNT")
	}
	if locator, region, dotted := strings.Cut(c.Account, "."); dotted {
		c.Account, c.Region = locator, region
	}
	var seconds int
	for key, number := range map[string]*int{"port": &c.Port, "proxy_port": &c.ProxyPort, "max_retry_count": &c.MaxRetryCount, "login_timeout": &seconds} {
		if *number, err = strconv.Atoi(cmp.Or(s.get(key), "0")); err != nil {
			return c, invalid("the Snowflake connection's %s is not a whole number", key).Try("mend it, or leave it out")
		}
	}
	c.LoginTimeout = time.Duration(seconds) * time.Second //nolint:staticcheck // it has no successor yet
	if keep, _ := strconv.ParseBool(s.get("client_store_temporary_credential")); keep {
		c.ClientStoreTemporaryCredential = gosnowflake.ConfigBoolTrue
	}
	keyFile, keyText := s.get("private_key_file", "private_key_path"), s.get("private_key_raw", "private_key")
	method := s.get("authenticator")
	if method == "" && keyFile+keyText != "" {
		method = gosnowflake.AuthTypeJwt.String()
	} else if method == "" && c.Password == "" && c.Token+c.TokenFilePath != "" {
		method = gosnowflake.AuthTypePat.String()
	}
	if err := setAuthenticator(&c, method); err != nil || c.Authenticator != gosnowflake.AuthTypeJwt {
		return c, err
	}
	if keyFile != "" {
		content, err := os.ReadFile(expandHome(keyFile, s.getenv))
		if err != nil { // the path is left out in case it is the key itself
			return c, invalid("cannot read the Snowflake connection's private_key_file").Try("check its path and its permissions")
		}
		keyText = string(content)
	}
	passphrase := cmp.Or(s.get("private_key_file_pwd", "private_key_passphrase"), s.getenv("PRIVATE_KEY_PASSPHRASE"))
	c.PrivateKey, err = parseKey(keyText, passphrase)
	return c, err
}

func setAuthenticator(c *gosnowflake.Config, method string) error {
	if okta, err := url.Parse(method); err == nil && okta.Scheme == "https" {
		c.Authenticator, c.OktaURL = gosnowflake.AuthTypeOkta, okta
		return nil
	}
	var known []string
	for _, c.Authenticator = range []gosnowflake.AuthType{
		gosnowflake.AuthTypeSnowflake, gosnowflake.AuthTypeJwt, gosnowflake.AuthTypePat, gosnowflake.AuthTypeOAuth,
		gosnowflake.AuthTypeExternalBrowser, gosnowflake.AuthTypeUsernamePasswordMFA, gosnowflake.AuthTypeOAuthAuthorizationCode,
		gosnowflake.AuthTypeOAuthClientCredentials, gosnowflake.AuthTypeWorkloadIdentityFederation,
	} {
		if method == "" || strings.EqualFold(method, c.Authenticator.String()) {
			return nil
		}
		known = append(known, c.Authenticator.String())
	}
	return invalid("there is no Snowflake authenticator %s", report.Quote(method)).Try("use an Okta URL, or one of: %s", strings.Join(known, ", "))
}

// parseKey reads an RSA key in PEM. The driver cannot open one that is encrypted.
func parseKey(text, passphrase string) (key *rsa.PrivateKey, err error) {
	const remedy = "set private_key_file to an RSA key as `openssl pkcs8 -topk8` writes it"
	block, _ := pem.Decode([]byte(text))
	switch {
	case block == nil:
		return nil, invalid("the Snowflake connection has no private key in PEM").Try(remedy)
	case block.Type == "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type != "ENCRYPTED PRIVATE KEY":
		key, err = pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes)
	case passphrase == "":
		return nil, invalid("the Snowflake connection's private key is encrypted").Try("give its passphrase in PRIVATE_KEY_PASSPHRASE")
	default:
		if key, err = pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes, []byte(passphrase)); err != nil {
			return nil, invalid("cannot decrypt the Snowflake connection's private key: %w", err).
				Try("check the passphrase, and that the key was encrypted with `openssl pkcs8 -topk8 -v2 aes256` or `-v2 des3`")
		}
	}
	if err != nil {
		return nil, invalid("the Snowflake connection's private key is not an RSA key that Lading can read").Try(remedy)
	}
	return key, nil
}
