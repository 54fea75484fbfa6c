package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"lading/internal/config"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/state"
)

func (a *app) tokenCommand() *cobra.Command {
	withState := func(command *cobra.Command, body func(context.Context, *state.DB, []string) error) *cobra.Command {
		command.ValidArgsFunction = cobra.NoFileCompletions
		command.RunE = a.run(func(ctx context.Context, args []string) error {
			afresh := command.Name() == "create" // a new token keeps the server closed
			db, err := a.site.OpenState(ctx, a.stateFlag, afresh)
			if err != nil {
				return err
			}
			defer db.Close()
			return body(ctx, db, args)
		})
		a.addJSONFlag(command)
		return command
	}

	role := string(state.Write)
	var limit config.Size
	create := withState(&cobra.Command{Use: "create NAME", Short: "Make a token, and show it this once", Args: takes("a NAME")},
		func(ctx context.Context, db *state.DB, args []string) error {
			return a.createToken(ctx, db, args[0], state.Role(role), limit)
		})
	create.Flags().Var(oneOf(&role, string(state.Read), string(state.Write), string(state.Admin)), "role", "what the token may do")
	create.Flags().Var(&limit, "max-upload-size", "its largest upload (default: the server's)")

	command := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke the server's tokens",
		Long: `Once a token has been made, the server asks every caller for one. read may look
and query; write may also upload, import, alter and undo; admin may also drop
tables and archive connections. A running server sees changes at once.`,
		Example: `  lading token create analysts --role read
  lading token create nightly --max-upload-size 20GiB
  lading token revoke nightly`,
		RunE: func(*cobra.Command, []string) error { return errors.New("token needs one of create, list and revoke") },
	}
	a.addStateFlag(command.PersistentFlags())
	command.AddCommand(create,
		withState(&cobra.Command{Use: "list", Short: "List the tokens", Args: takes()}, a.listTokens),
		withState(&cobra.Command{Use: "revoke NAME", Short: "End a token, and the sessions signed in with it", Args: takes("a NAME")}, a.revokeToken))
	return command
}

func (a *app) createToken(ctx context.Context, db *state.DB, name string, role state.Role, limit config.Size) error {
	token, secret, err := db.CreateToken(ctx, name, role, int64(limit))
	if err != nil {
		return err
	}
	if db.LostTokens {
		a.log.printf("The server's state had been lost, so it starts afresh: no earlier token works.\n")
	}
	if a.json {
		a.out.json(struct {
			state.Token
			Secret string `json:"token"`
		}{token, secret})
		return nil
	}
	a.out.printf("%s\n", secret)
	a.log.printf("Made the %s token %s. Keep it now: only its hash is stored.\n", string(role), name)
	return nil
}

func (a *app) listTokens(ctx context.Context, db *state.DB, _ []string) error {
	tokens, err := db.Tokens(ctx)
	if err != nil {
		return err
	}
	list := render.NewTable("name", "role", "upload limit", "made", "revoked")
	for _, token := range tokens {
		if a.json {
			a.out.json(token)
		}
		revoked := ""
		if !token.RevokedAt.IsZero() {
			revoked = token.RevokedAt.Local().Format(time.DateTime)
		}
		list.Add(token.Name, string(token.Role), config.Size(token.MaxUploadBytes).String(), token.CreatedAt.Local().Format(time.DateTime), revoked)
	}
	switch {
	case a.json:
	case len(tokens) == 0:
		a.log.printf("There are no tokens. Make one with: %s\n", report.Run("token", "create", "NAME"))
	default:
		a.out.table(list)
	}
	return nil
}

func (a *app) revokeToken(ctx context.Context, db *state.DB, args []string) error {
	if err := db.RevokeToken(ctx, args[0]); err != nil {
		return err
	}
	if a.json {
		a.out.json(map[string]string{"name": args[0], "status": "revoked"})
	} else {
		a.out.printf("Revoked %s.\n", args[0])
	}
	return nil
}
