package plan

import (
	"strings"
	"testing"

	"lading/internal/reading"
)

func TestRenamingsAreOfferedOnlyWhereColumnsLookAlike(t *testing.T) {
	t.Parallel()
	const id, day = "id: 7 8|", "|day: 2024-01-31"
	for _, c := range []struct{ table, file, want string }{
		// The name tells, wherever the column is.
		{id + "Amount: 1.5" + day, id + "Net Amount: 2.5" + day, "net_amount=amount"},
		{id + "amount: 1.5" + day, "Amt (EUR): 3|id: 9" + day, "amt_eur=amount"},
		{id + "quantity: 5" + day, id + "day: 2024-01-31|Qty: 5", "qty=quantity"},
		{id + "CustomerID: 5", id + "cust_no: 5", "cust_no=customerid"},
		{id + "colour: x", id + "Color: y", "color=colour"},
		{id + "zip: 01234", id + "Postal Code: 12345", "postal_code=zip"},
		{id + "amount: 1.5", id + "net_amount:", "net_amount=amount"},
		// Place and type tell.
		{id + "amount: 1.5" + day, id + "Umsatz: 2" + day, "umsatz=amount"},
		{id + "who: Ann" + day, id + "Kunde: Bo" + day, "kunde=who"},
		{id + "order_date: 2024-01-31", id + "purchase_date: 2024-01-31T10:00:00", "purchase_date=order_date"},
		// Several at once, in any order, and beside a column that is only new.
		{
			id + "amount: 1.5|qty: 5|customer: Ann", id + "Client: Bo|tax: 0.5|Quantity: 6|Net Amount: 2.5",
			"client=customer quantity=qty net_amount=amount",
		},
		// Nothing tells, or something tells against it.
		{id + "amount: 1.5" + day, id + "region: north" + day, ""},
		{id + "amount: 1.5" + day, id + "amount_date: 2024-01-31" + day, ""},
		{id + "weight: 1.5" + day, id + "day: 2024-01-31|discount: 0.5", ""},
		{id + "fax: x", id + "region: north", ""},
		{id + "first_name: Ann" + day, id + "last_name: Lee" + day, ""},
		{id + "Jan 2024: 5" + day, id + "Feb 2024: 6" + day, ""},
		{id + "q1: 5" + day, id + "q2: 6" + day, ""},
		{id + "weight_kg: 5" + day, id + "weight_lb: 6" + day, ""},
		{id + "amount: 1.5" + day, id + "net_amount: 2.5|gross_amount: 3.5" + day, ""},
		{"a: 5|b: 6", "x: 5|y: 6", ""},
		{id + "amount: 1.5", id + "amount: 1.5|net_amount: 1.5", ""},
	} {
		first := planFor(t, request(t, reading.Options{}), strings.Split(c.table, "|")...)
		var got []string
		for _, r := range planFor(t, after(t, first, reading.Options{}), strings.Split(c.file, "|")...).Renamings {
			got = append(got, r.Offer().Column+"="+r.Offer().Value)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s, then %s: offered %q, want %q", c.table, c.file, got, c.want)
		}
	}
}
