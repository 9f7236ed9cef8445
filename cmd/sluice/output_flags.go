package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
)

// outputFlags say where and how to write rows.
type outputFlags struct {
	Format          *string   `enum:"table,csv,tsv,jsonl,arrow,parquet" placeholder:"FORMAT" help:"Write table, csv, tsv, jsonl, arrow or parquet. By default the extension of --output decides. Without one, a folder gets parquet, a terminal gets table, and anything else gets csv."`
	Output          string    `short:"o" placeholder:"PATH" help:"Write to this file or folder, which appears whole or not at all. The path may start with s3:// or hdfs://."`
	Compression     *string   `group:"Writing files" enum:"zstd,snappy,gzip,none" placeholder:"CODEC" help:"Compress with zstd, snappy, gzip or none (default: as the extension says, and snappy for Parquet)."`
	OutputDelimiter *spelling `group:"Writing files" placeholder:"TEXT" help:"The text between the fields of CSV output, such as ';' or tab."`
	NoOutputHeader  bool      `group:"Writing files" help:"Write CSV without a header row."`
	PartitionBy     *string   `group:"Writing files" placeholder:"COLUMNS" help:"Write a folder that is partitioned by these columns, as Hive does, such as day,kind."`
	MaxFileSize     fileSize  `group:"Writing files" placeholder:"SIZE" help:"Write a folder of files of at most this size, such as 256MB."`
	Overwrite       bool      `group:"Writing files" help:"Replace everything in the output folder."`
}

type fileSize int64

func (s *fileSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < 1000 || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size of 1KB or more", text)
	}
	*s = fileSize(size)
	return nil
}

var formats = map[string]bridge.Format{
	"table":   bridge.Table,
	"jsonl":   bridge.JSONLines,
	"arrow":   bridge.ArrowFile,
	"parquet": parquet.Format,
}

var delimiters = map[string]string{"csv": ",", "tsv": "\t"}

var extensions = map[string]string{
	".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
	".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".ipc": "arrow", ".parquet": "parquet",
}

// wrappers are the extensions of text that is compressed as a whole.
var wrappers = map[bridge.Compression]string{bridge.Gzip: ".gz", bridge.Zstd: ".zst"}

// unwritten are extensions that promise what no format gives.
var unwritten = []string{".orc", ".avro", ".xls", ".xlsx", ".db", ".sqlite", ".bz2", ".xz", ".zip"}

// A form is what the flags and the output's name say of its content.
type form struct {
	name        string             // of the format
	extension   string             // before any wrapper's
	wrapper     bridge.Compression // that the name promises
	compression bridge.Compression // "" for the format's own
}

func (f form) isText() bool { return delimiters[f.name] != "" || f.name == "jsonl" }

func (c *outputFlags) isFolder() bool {
	return c.PartitionBy != nil || c.MaxFileSize > 0 || strings.HasSuffix(c.Output, "/")
}

func (c *outputFlags) toTerminal() bool {
	return c.Output == "" && term.IsTerminal(int(os.Stdout.Fd()))
}

func (c *outputFlags) form() (f form) {
	name := strings.ToLower(strings.TrimRight(c.Output, "/"))
	for compression, extension := range wrappers {
		if strings.HasSuffix(name, extension) {
			f.wrapper = compression
		}
	}
	f.extension, f.compression = path.Ext(strings.TrimSuffix(name, wrappers[f.wrapper])), f.wrapper
	if c.Compression != nil {
		f.compression = bridge.Compression(*c.Compression)
	}
	switch {
	case c.Format != nil:
		f.name = *c.Format
	case extensions[f.extension] != "":
		f.name = extensions[f.extension]
	case c.isFolder() && f.wrapper == "":
		f.name = "parquet"
	case c.toTerminal():
		f.name = "table"
	default:
		f.name = "csv"
	}
	return f
}

// checkForm refuses the flags that cannot apply, and a name that would belie its content.
func (c *outputFlags) checkForm(f form) error {
	isWrapped := f.isText() && wrappers[f.compression] != ""
	switch {
	case c.isFolder() && c.Output == "":
		return errors.New("--partition-by and --max-file-size need --output, the name of a folder")
	case c.isFolder() && f.name == "table":
		return errors.New("--format table is for people, and cannot fill a folder")
	case c.Overwrite && !c.isFolder():
		return errors.New("--overwrite is for a folder: pass --partition-by or --max-file-size, or end --output with a slash")
	case c.Format == nil && slices.Contains(unwritten, f.extension):
		return fmt.Errorf("cannot write %s files; choose another name, or pass --format", f.extension)
	case delimiters[f.name] == "" && (c.OutputDelimiter != nil || c.NoOutputHeader):
		return fmt.Errorf("--output-delimiter and --no-output-header are for CSV, and the output is %s; pass --format csv", f.name)
	case c.OutputDelimiter != nil && *c.OutputDelimiter == "":
		return errors.New("--output-delimiter cannot be empty")
	case f.wrapper != "" && !f.isText():
		return fmt.Errorf("only CSV and JSON are compressed as a whole; leave out %s, and pass --compression", wrappers[f.wrapper])
	case f.wrapper != "" && f.compression != f.wrapper:
		return fmt.Errorf("a name that ends in %s does not go with --compression %s", wrappers[f.wrapper], f.compression)
	case isWrapped && f.wrapper == "" && !c.isFolder() && extensions[f.extension] != "":
		return fmt.Errorf("with --compression %s, the name must end in %s%s", f.compression, f.extension, wrappers[f.compression])
	case c.toTerminal() && (f.name == "arrow" || f.name == "parquet"):
		return fmt.Errorf("%s is a binary format; pass --output or redirect it", f.name)
	case c.toTerminal() && isWrapped:
		return errors.New("compressed text is binary; pass --output or redirect it")
	default:
		return nil
	}
}

func (c *outputFlags) format() (bridge.Format, error) {
	f := c.form()
	if err := c.checkForm(f); err != nil {
		return nil, usageError{err}
	}
	format := formats[f.name]
	switch width, _, _ := term.GetSize(int(os.Stdout.Fd())); {
	case delimiters[f.name] != "":
		format = bridge.CSVWith(bridge.CSVOptions{Delimiter: cmp.Or(c.OutputDelimiter.text(), delimiters[f.name]), NoHeader: c.NoOutputHeader})
	case f.name == "arrow" && (c.Output == "" || f.extension == ".arrows"):
		format = bridge.ArrowStream
	case f.name == "table" && c.toTerminal() && width > 0:
		format = bridge.TableWithin(width)
	}
	noColumns := arrow.NewSchema(nil, nil)
	if _, err := format(io.Discard, noColumns); err != nil {
		return nil, usageError{fmt.Errorf("--output-delimiter: %w", err)}
	} else if f.compression == "" {
		return format, nil
	}
	format = bridge.Compressed(format, f.compression)
	if _, err := format(io.Discard, noColumns); err != nil {
		return nil, usageError{fmt.Errorf("--compression %s does not go with the format %s", f.compression, f.name)}
	}
	return format, nil
}

// headless returns the format without its header, if it is CSV.
func (c *outputFlags) headless(format bridge.Format) bridge.Format {
	flags := *c
	flags.NoOutputHeader = true
	if headless, err := flags.format(); err == nil {
		return headless
	}
	return format
}

func (c *outputFlags) folder() (_ sluice.Folder, err error) {
	f := c.form()
	folder := sluice.Folder{Path: c.Output, Extension: "." + f.name, MaxFileSize: int64(c.MaxFileSize), Overwrite: c.Overwrite}
	if f.isText() {
		folder.Extension += wrappers[f.compression]
	} else if f.name == "arrow" && f.extension == ".arrows" {
		folder.Extension = f.extension
	}
	if c.PartitionBy != nil {
		for name := range strings.SplitSeq(*c.PartitionBy, ",") {
			folder.PartitionBy = append(folder.PartitionBy, strings.TrimSpace(name))
		}
	}
	folder.Format, err = c.format()
	return folder, err
}
