package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lading/internal/render"
	"lading/internal/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return a.tableCommand(&cobra.Command{
		Use:     "schema TABLE",
		Short:   "Show a table's columns and their types",
		Example: "  lading schema sales",
		RunE:    a.run(a.schema),
	})
}

func (a *app) schema(ctx context.Context, args []string) error {
	table, err := a.openTable(ctx, args[0])
	if err != nil {
		return err
	}
	if a.json {
		if table, err = a.site.Tables.Counted(ctx, table); err != nil {
			return err
		}
		a.out.json(struct {
			Table     string        `json:"table"`
			Rows      int64         `json:"rows"`
			Columns   schema.Schema `json:"columns"`
			Version   string        `json:"version"`
			Estimated bool          `json:"rows_estimated,omitempty"`
		}{table.Name.String(), table.Rows, table.Columns, table.Version, table.Estimated})
		return nil
	}
	list := render.NewTable("column", "type", "in the file")
	list.CellWidth = 0
	for _, column := range table.Columns {
		list.Add(column.Name, column.Type.String(), column.SourceName)
	}
	a.out.table(list)
	return nil
}
