package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"lading/internal/dburl"
	"lading/internal/report"
	"lading/internal/setting"
)

const (
	codeDenied   = "permission_denied"
	codeTooLarge = "too_large"
	codeRefused  = "target_refused"
)

// answerOf returns the error with which the server refused a statement, or nil where the connection failed.
func answerOf(err error) *pgconn.PgError {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.SeverityUnlocalized == "ERROR" {
		return answer
	}
	return nil
}

// failure returns a statement's error, fit to show.
func failure(ctx context.Context, err error) error {
	switch answer := answerOf(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case answer != nil:
		return refusal(answer)
	}
	return dburl.Lost(err)
}

// refusal goes by the SQLSTATE, since the server's words may be in any language.
func refusal(answer *pgconn.PgError) *report.Error {
	said := answer.Message
	if answer.Detail != "" {
		said += "\n  " + cut(answer.Detail)
	}
	switch code, class := answer.Code, answer.Code[:min(len(answer.Code), 2)]; {
	case class == "23":
		return report.Data.Errorf("constraint_violated", "PostgreSQL refused the load, so nothing was loaded: %s", said).
			At(answer.ColumnName, 0).Try("%s", constraintRemedy(answer))
	case class == "22" || class == "P0":
		return report.Data.Errorf("bad_row", "PostgreSQL refused a row, so nothing was loaded: %s", said).
			Try("mend the row")
	case class == "54":
		return report.Data.Errorf(codeTooLarge, "the load is past a limit of PostgreSQL's: %s", said).
			Try("leave out columns with %s, or shorten the values", setting.Exclude)
	case code == "428C9":
		return report.Conflict.Errorf("generated_column", "PostgreSQL refused: %s", said).
			Try("leave the column out with %s, or make it a part of %s", setting.Exclude, setting.Key)
	case code == "42501":
		return report.Denied.Errorf(codeDenied, "PostgreSQL refused: %s", said).
			Try("grant the role what the load needs: INSERT on the table, with SELECT and DELETE to replace and " +
				"UPDATE to merge; USAGE on the sequence of a serial; CREATE on its schema to make it; " +
				"and its ownership to change its columns")
	case code == "2BP01" || code == "0A000" && strings.HasSuffix(answer.File, "tablecmds.c"):
		return report.Conflict.Errorf("dependent_objects", "the columns cannot be changed, since other things rest "+
			"on them: %s", said).Try("drop those, run this again, and then make them again")
	case class == "40" || class == "53" || class == "55" || class == "57":
		return report.Passing.Errorf("target_busy", "PostgreSQL gave up: %s", said).Try("try again")
	}
	return report.Remote.Errorf(codeRefused, "PostgreSQL answered: %s (SQLSTATE %s)", said, answer.Code)
}

func constraintRemedy(answer *pgconn.PgError) report.Text {
	const unique, foreignKey = "23505", "23503"
	switch answer.Code {
	case unique:
		return report.Textf("mend the row, or to update the stored rows use %s with %s",
			setting.Mode.Is("merge"), setting.Key)
	case foreignKey:
		return report.Textf("load the rows that are referred to first, and keep those that others refer to with %s",
			setting.Mode.Is("merge"))
	}
	return report.Textf("mend the row, or change the table's constraint")
}

// cut shortens a detail, which may hold a whole row.
func cut(detail string) string {
	const longest = 500
	if len(detail) <= longest {
		return detail
	}
	return strings.ToValidUTF8(detail[:longest], "") + "…"
}
