package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/sluice/sluice/internal/remote"
	"github.com/sluice/sluice/scan"
)

// A refusal is an error that the server sent.
type refusal struct {
	text string
	kind error // such as fs.ErrNotExist, or nil
}

func (r *refusal) Error() string { return r.text }

func (r *refusal) Unwrap() error { return r.kind }

// explain words a server's error. It keeps out what a server or a proxy may echo of
// the request, which holds the session token.
func (c *client) explain(err error) error {
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	if cut, isCut := errors.AsType[*url.Error](err); isCut && strings.HasPrefix(cut.Err.Error(), "Connection closed") {
		return remote.Outage{Err: err} // which the library has put in place of ours
	} else if !ok || reply.StatusCode == 0 {
		return err
	}
	r := &refusal{text: "the server answered " + fmt.Sprint(reply.StatusCode, " ", http.StatusText(reply.StatusCode))}
	if isS3 := reply.Code != "" && !strings.Contains(reply.Code, " "); isS3 {
		r.text = reply.Code + ": " + strings.TrimSuffix(reply.Error(), ".")
	}
	keys, _ := c.GetCreds() // which the request has just used
	for _, secret := range []string{keys.SecretAccessKey, keys.SessionToken} {
		if secret != "" {
			r.text = strings.ReplaceAll(r.text, secret, "...")
		}
	}
	switch reply.StatusCode {
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return scan.ErrChanged
	case http.StatusNotFound:
		r.kind = fs.ErrNotExist
	case http.StatusForbidden:
		r.kind = fs.ErrPermission
		if keys.SignerType.IsAnonymous() {
			r.text += " (no credentials were found)"
		}
	}
	if reply.Region != "" && c.region != "" && reply.Region != c.region {
		r.text += fmt.Sprintf(" (the bucket is in region %s, not %s)", reply.Region, c.region)
	}
	if slices.Contains(passingStatuses, reply.StatusCode) {
		return remote.Outage{Err: r}
	}
	return r
}
