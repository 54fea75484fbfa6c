"""Has LibreOffice save one workbook as kinds.xlsx, kinds.xls and kinds.ods. Run it in this folder."""
import subprocess
import tempfile
from datetime import date, datetime, time

import xlsxwriter

folder = tempfile.TemporaryDirectory()
source = f"{folder.name}/kinds.xlsx"
book = xlsxwriter.Workbook(source)
teams, old, more = (book.add_worksheet(name) for name in ("Teams", "Old", "Más"))
old.write_column(0, 0, ["old", 1])
old.hide()
for row, cells in enumerate([["item", "count"], ["mug", 2], ["jug", 3]]):
    more.write_row(row, 0, cells)


def column(letter, code, values):
    teams.write_column(f"{letter}4", values, book.add_format({"num_format": code}))


teams.merge_range("A1:J1", "Spring league")
teams.write_row("A3", "team fee player zip joined at lap paid cost share".split())
teams.merge_range("A4:A5", "Röd")
teams.merge_range("B4:B5", 40)
teams.write_row("A6", ["Blue", 25])
teams.write_column("C4", ["Ida  K\nB", "東京"])
teams.write_formula("C6", '="Wen"&"!"', None, "")
teams.write_comment("C4", "captain")
column("D", "[<=99999]00000;00000-0000", [21391234, 2139, 97205])
column("E", "d mmm yyyy", [date(2024, 2, 29), date(1999, 12, 31), date(2024, 1, 1)])
column("F", "yyyy-mm-dd hh:mm", [datetime(2024, 2, 29, 6, 30), datetime(2024, 3, 1), datetime(2024, 3, 2, 23, 59, 59)])
column("G", "mm:ss", [time(0, 1, 30), time(12), time(0)])
teams.write_column("H4", [True, False, True])
for row, (code, cost) in enumerate([("[$$-409]0.00", 18.25), ("[$$-C09]0.00", 1500), ("0.00 [$EUR];-0.00 [$EUR]", -94.5)]):
    teams.write(3 + row, 8, cost, book.add_format({"num_format": code}))
column("J", "0.0%", [0.125])
teams.write_formula("J5", "=1/0", None, "#DIV/0!")
teams.write_formula("J6", "=1/2", None, 0.5)
teams.set_row(4, options={"hidden": True})
teams.set_column("D:D", options={"hidden": True})
book.close()
for extension in "xlsx", "xls", "ods":
    subprocess.run(["soffice", "--headless", "--convert-to", extension, source], check=True)
