# csvdecode takes neither semicolons nor a spreadsheet's unnamed columns, and loses the numbers of the rows.
locals {
  csv_text  = var.format == "csv" ? "${local.text}\n" : ""
  separator = try(regex("[,;\t]", regex("(?im)^.*\\bmac\\b.*$", local.csv_text)), ",")
  quoted    = "\"(?:[^\"]|\"\")*\""
  cell      = " *${local.quoted} *|[^${local.separator}\n]*"

  raw_rows = [
    for row in regexall("((?:(?:${local.cell})${local.separator})*(?:${local.cell}))\n", local.csv_text) :
    [for cell in regexall("(${local.cell})${local.separator}", "${row[0]}${local.separator}") : trimspace(cell[0])]
  ]
  rows = [
    for row in local.raw_rows :
    [for cell in row : can(regex("^${local.quoted}$", cell)) ? trimspace(replace(regex("(?s)^\"(.*)\"$", cell)[0], "\"\"", "\"")) : cell]
  ]

  # A title has one cell.
  header_index = try([for i, row in local.rows : i if length(compact(row)) > 1][0], 0)
  header       = try(local.rows[local.header_index], [])
  has_header   = contains([for cell in local.header : lower(cell)], "name")
  data_rows    = [for i, row in local.rows : i if local.has_header && i > local.header_index && length(compact(row)) > 0]

  csv_records = [
    for i in local.data_rows : {
      place  = "Row ${i + 1}"
      fields = [for j, column in local.header : { key = column, value = try(local.rows[i][j], "") } if column != ""]
    }
  ]

  csv_problems = concat(
    var.format == "csv" && !local.has_header ? ["The first row must name the columns: ${join(", ", local.required)}."] : [],
    [
      for i in local.data_rows : "Row ${i + 1} has ${length(local.rows[i])} cells, and the header ${length(local.header)}. A cell with \"${local.separator}\" in it needs double quotes."
      if length(local.rows[i]) != length(local.header)
    ],
    [
      for i in local.data_rows : "Row ${i + 1} has a value in a column with no name."
      if anytrue([for j, column in local.header : column == "" && try(local.rows[i][j], "") != ""])
    ],
    [
      for i in local.data_rows : "Row ${i + 1} has a cell whose opening quote does not close at its end."
      if anytrue([for cell in local.raw_rows[i] : startswith(cell, "\"") && !can(regex("^${local.quoted}$", cell))])
    ],
    # Two stray quotes in one column, such as ditto marks, would take the machines after the first off the list.
    [
      for i in local.data_rows : "Row ${i + 1} has a cell whose quotes enclose the next row. Take out the stray quotes."
      if anytrue([for cell in local.raw_rows[i] : strcontains(cell, "\n") && length(split(local.separator, cell)) >= length(local.header)])
    ],
  )
}
