options: {date_order: dmy, on_error: quarantine}
columns:
  - {name: invoice, type: integer, required: true, unique: true}
  - name: amount
    from: [Amount, Net Amount]
    type: decimal(18,2)
    null_words: [unknown]
    minimum: 0
  - {name: status, enum: [open, paid]}
  - {name: card, exclude: true}
source_columns: [file, line]
path_columns: 'sales_{month}.csv'
