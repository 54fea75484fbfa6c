package bucket

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"lading/internal/report"
	"lading/internal/sshlogin"
)

// SFTP is the scheme of a folder on an SSH server. Its Location has USER@HOST[:PORT] as its Name, and a Path
// that starts at the server's root or, after "~/", in the user's home folder. It can only be read.
const SFTP = "sftp"

const sshPort = "22"

// SFTPOptions say where the means to sign in are, and hold no secret. Each outranks its usual variable.
type SFTPOptions struct {
	// Key and KnownHosts are paths.
	Key, KnownHosts string
	// PasswordEnv and PassphraseEnv name variables.
	PasswordEnv, PassphraseEnv string
}

func (o *SFTPOptions) texts() map[string]*string {
	return map[string]*string{
		"key": &o.Key, "known_hosts": &o.KnownHosts, "password_env": &o.PasswordEnv, "passphrase_env": &o.PassphraseEnv,
	}
}

// parseSFTP reads what follows the scheme. Its errors show none of that, since it may hold a password.
func parseSFTP(rest string) (Location, error) {
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && hasPassword(rest[:at]) {
		return Location{}, report.Data.Errorf(CodeBadLocation, "an sftp:// URL may hold no password").
			Try("take it out, and put it in the variable %s", sshlogin.PasswordVariable)
	}
	rest, query := cutSettings(rest)
	name, path, _ := strings.Cut(rest, "/")
	user, host, port, ok := splitLogin(name)
	if !ok {
		return Location{}, report.Data.Errorf(CodeBadLocation, "the URL does not start with sftp://USER@HOST/").
			Try("write it like sftp://ann@example.com:2222/srv/in/a.csv, or with /~/in/a.csv for the home folder")
	}
	l := Location{Scheme: SFTP, Path: strings.Trim(path, "/")}
	l.Name = user + "@" + strings.TrimSuffix(net.JoinHostPort(host, port), ":"+sshPort)
	values, err := url.ParseQuery(query)
	for name := range values {
		text, known := l.Options.SFTP.texts()[name]
		if !known {
			err = strconv.ErrSyntax
			break
		}
		*text = values.Get(name)
	}
	if err != nil {
		return Location{}, report.Data.Errorf(CodeBadLocation, "the URL has a setting that sftp:// does not take").
			Try("use key, known_hosts, password_env or passphrase_env, and put secrets in the environment")
	}
	return l, nil
}

// hasPassword takes a URL from after its scheme to its last @, which may be in its path.
func hasPassword(start string) bool {
	user, _, _ := strings.Cut(start, "/")
	if at := strings.LastIndexByte(user, '@'); at >= 0 && len(user) < len(start) {
		user = user[:at]
	}
	return strings.Contains(user, ":")
}

// splitLogin leaves the user as it is spelled.
func splitLogin(name string) (user, host, port string, ok bool) {
	match := regexp.MustCompile(`^([^:]+)@(?:([\w.][\w.-]*)|\[([\w:.%]+)\])(?::(\d*))?$`).FindStringSubmatch(name)
	if match == nil {
		return "", "", "", false
	}
	number, err := strconv.ParseUint(cmp.Or(match[4], sshPort), 10, 16)
	return match[1], strings.ToLower(match[2] + match[3]), strconv.FormatUint(number, 10), err == nil
}

// login gathers what the URL and the environment say of signing in.
func (l Location) login() (sshlogin.Login, error) {
	home, _ := os.UserHomeDir() // without one there are no usual files
	inHome := func(path string) string {
		if rest, found := strings.CutPrefix(path, "~/"); found && home != "" {
			return filepath.Join(home, rest)
		}
		return path
	}
	o := l.Options.SFTP
	login := sshlogin.Login{
		KnownHosts: []string{inHome("~/.ssh/known_hosts"), "/etc/ssh/ssh_known_hosts"},
		UsualKeys:  []string{inHome("~/.ssh/id_ed25519"), inHome("~/.ssh/id_ecdsa"), inHome("~/.ssh/id_rsa")},
		Key:        inHome(cmp.Or(o.Key, os.Getenv(sshlogin.KeyVariable))),
		Agent:      os.Getenv("SSH_AUTH_SOCK"),
		Password:   os.Getenv(cmp.Or(o.PasswordEnv, sshlogin.PasswordVariable)),
		Passphrase: os.Getenv(cmp.Or(o.PassphraseEnv, sshlogin.PassphraseVariable)),
	}
	login.User, login.Host, login.Port, _ = splitLogin(l.Name)
	if user, err := url.PathUnescape(login.User); err == nil {
		login.User = user
	}
	if named := cmp.Or(o.KnownHosts, os.Getenv("LADING_SFTP_KNOWN_HOSTS")); named != "" {
		login.KnownHosts = []string{inHome(named)}
	}
	if o.PasswordEnv != "" && login.Password == "" || o.PassphraseEnv != "" && login.Passphrase == "" {
		return login, report.Setup.Errorf(sshlogin.CodeLoginFailed,
			"a variable that the URL names for a secret is not set").
			Try("set the one in password_env or passphrase_env")
	}
	return login, nil
}
