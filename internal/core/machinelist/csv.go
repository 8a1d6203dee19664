package machinelist

import (
	"fmt"
	"slices"
	"strings"
)

const separators = ",;\t"

func readCSV(text string, found *problems) []Machine {
	if strings.Trim(text, " \t\n,;") == "" {
		return nil
	}
	if strings.Count(text, "\n") > maxRows {
		found.add("The list has more than the limit of %d lines, empty ones included.", maxRows)
		return nil
	}
	// The separator is the one that splits a row into the names of the columns. A title may hold any of them.
	for _, separator := range separators {
		rows, err := splitRows(text, separator)
		if err != nil {
			found.add("The list is not CSV: %v.", err)
			return nil
		}
		if header := slices.IndexFunc(rows, row.isHeader); header >= 0 {
			return readTable(rows[:header], rows[header], rows[header+1:], string(separator), found)
		}
	}
	found.add("A row above the machines must name the columns: %s. Separate them with commas, semicolons or tabs.", strings.Join(requiredColumns, ", "))
	return nil
}

func (r row) isHeader() bool {
	has := func(column string) bool {
		return slices.ContainsFunc(r.cells, func(cell string) bool { return strings.EqualFold(cell, column) })
	}
	return has("name") && has("mac")
}

// isMachine tells a machine that sorting has moved above the header from a title, an export's details or a row of group names.
func (r row) isMachine() bool {
	isMAC := func(cell string) bool { return parseMAC(strings.Trim(cell, `" `)) != "" }
	// Two files that were joined may have different separators.
	parts := strings.FieldsFunc(strings.Join(r.cells, ","), func(c rune) bool { return strings.ContainsRune(separators, c) })
	return r.filled() >= len(requiredColumns) || (r.filled() > 1 || len(parts) >= len(requiredColumns)) && slices.ContainsFunc(parts, isMAC)
}

func readTable(titles []row, header row, rows []row, separator string, found *problems) []Machine {
	if found.tooMany(len(rows)) {
		return nil
	}
	for _, title := range titles {
		if title.isMachine() {
			found.add("Row %d looks like a machine, and is above the names of the columns in row %d. Move it down, or delete it.", title.number, header.number)
		}
	}
	columns := readHeader(header, found)
	header.checkEnclosure(len(columns), separator, found)
	for _, r := range rows {
		r.checkShape(columns, separator, found)
	}
	// One cause would show again in every row.
	if !found.none() {
		return nil
	}
	machines := make([]Machine, len(rows))
	for i, r := range rows {
		cells := map[string]string{}
		for j, column := range columns {
			cells[column] = r.cells[j]
		}
		machines[i] = fromColumns(fmt.Sprintf("Row %d", r.number), cells, found)
	}
	return machines
}

func readHeader(header row, found *problems) []string {
	columns := make([]string, len(header.cells))
	seen := map[string]bool{}
	for i, cell := range header.cells {
		if cell == "" {
			continue
		}
		column := columnName(cell)
		if !isIgnored(column) {
			checkColumn(column, fmt.Sprintf("Row %d: the name of column %d", header.number, i+1), seen[column], found)
		}
		columns[i], seen[column] = column, true
	}
	for _, column := range requiredColumns {
		if !seen[column] {
			found.add("Row %d names no column %s.", header.number, column)
		}
	}
	return columns
}

func (r row) checkShape(columns []string, separator string, found *problems) {
	switch {
	case r.unclosed:
		found.add("Row %d has a cell whose opening quote does not close at its end.", r.number)
	case len(r.cells) != len(columns):
		found.add("Row %d has %d cells, but the header has %d. A cell with %q in it needs double quotes.", r.number, len(r.cells), len(columns), separator)
	default:
		for i, column := range columns {
			if column == "" && r.cells[i] != "" {
				found.add("Row %d has a value in column %d, which has no name.", r.number, i+1)
			}
		}
		r.checkEnclosure(len(columns), separator, found)
	}
}

// checkEnclosure finds two stray quotes in one column, such as ditto marks. They are valid CSV, and take the rows between them off the list.
func (r row) checkEnclosure(width int, separator string, found *problems) {
	if slices.ContainsFunc(r.multiline, func(cell string) bool { return strings.Count(cell, separator) >= width-1 }) {
		found.add("Row %d has a cell whose quotes enclose the next row. Take out the stray quotes.", r.number)
	}
}
