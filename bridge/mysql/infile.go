package mysql

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/bridge/sqldb"
)

// An infile sends rows with LOAD DATA LOCAL. The server is given no file to ask for,
// only a reader of the packet.
type infile struct {
	forbidden atomic.Bool
	buffers   sync.Pool
}

// load fails softly on any warning, which is all that the statement makes of a bad row.
func (f *infile) load(ctx context.Context, c sqldb.Conn, table string, columns []string, values []any) (bool, error) {
	if f.forbidden.Load() {
		return false, nil
	}
	text, _ := f.buffers.Get().(*[]byte)
	if text == nil {
		text = new([]byte)
	}
	defer f.buffers.Put(text)
	*text = appendRows((*text)[:0], values, len(columns))
	name := rand.Text()
	mysql.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(*text) })
	defer mysql.DeregisterReaderHandler(name)
	rows, err := c.Exec(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 %s",
		name, table, fieldList(columns, values)))
	switch {
	case hasNumber(err, 1148, 3948, 4166): // local_infile is off
		f.forbidden.Store(true)
		return false, nil
	case isRefusal(err): // as of bad JSON, after which MySQL drops the connection at every try
		f.forbidden.Store(true)
		return false, err
	case err != nil || rows != int64(len(values)/len(columns)):
		return false, err
	}
	warnings, err := c.Query(ctx, "SHOW WARNINGS LIMIT 1")
	return len(warnings) == 0, err
}

// fieldList has the server decode the columns of bytes. They go as hexadecimal digits,
// since MySQL checks every field against the character set.
func fieldList(columns []string, values []any) string {
	fields := slices.Clone(columns)
	var decoded []string
	for i, column := range columns {
		at := i
		for at+len(columns) < len(values) && values[at] == nil {
			at += len(columns)
		}
		if _, ok := values[at].([]byte); ok {
			fields[i] = fmt.Sprint("@sluice", i)
			decoded = append(decoded, column+" = UNHEX("+fields[i]+")")
		}
	}
	list := "(" + strings.Join(fields, ", ") + ")"
	if decoded == nil {
		return list
	}
	return list + " SET " + strings.Join(decoded, ", ")
}

func appendRows(dst []byte, values []any, width int) []byte {
	for i, v := range values {
		switch v := v.(type) {
		case nil:
			dst = append(dst, `\N`...)
		case int64:
			dst = strconv.AppendInt(dst, v, 10)
		case float64:
			dst = strconv.AppendFloat(dst, v, 'g', -1, 64)
		case string:
			dst = value.EscapeField(append(dst, v...), len(dst))
		case []byte:
			dst = hex.AppendEncode(dst, v)
		}
		dst = append(dst, '\t')
		if (i+1)%width == 0 {
			dst[len(dst)-1] = '\n'
		}
	}
	return dst
}
