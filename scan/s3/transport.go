package s3

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/remote"
)

// newTransport speaks HTTP/1.1, since requests at once need connections of their own to be fast.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: remote.StallTimeout,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   64,
		DisableCompression:    true, // an object stored with a Content-Encoding is read as it is
	}
}

// A patientTransport repeats requests. It lies below the library,
// so that a throttled listing goes on from its page.
type patientTransport struct {
	*http.Transport
	patience remote.Patience
	answered sync.Map // whose keys are hosts
}

// passingStatuses end with nginx's and Cloudflare's own.
var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
	http.StatusServiceUnavailable, http.StatusGatewayTimeout, 499, 520,
}

func (t *patientTransport) RoundTrip(request *http.Request) (reply *http.Response, err error) {
	content, err := contentOf(request)
	if err != nil {
		return nil, err
	}
	err = t.patience.Retry(request.Context(), func() (err error) {
		reply, err = t.send(request, content) //nolint:bodyclose // one that is dropped lies in memory
		_, known := t.answered.Load(request.URL.Host)
		_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
		switch {
		case err == nil && slices.Contains(passingStatuses, reply.StatusCode):
			return remote.Passing(errors.New(reply.Status))
		case err == nil || distrusted:
			return err
		case known:
			return remote.Passing(err)
		default:
			return remote.Unreached(err)
		}
	})
	if reply != nil && (err == nil || request.Context().Err() == nil) {
		return reply, nil // even the last of many refusals, which gives the reason
	}
	return nil, err
}

// contentOf reads a request's body, so that it can be sent again.
func contentOf(request *http.Request) ([]byte, error) {
	if request.Body == nil || request.Body == http.NoBody {
		return nil, nil
	}
	defer request.Body.Close()
	content := bytes.NewBuffer(make([]byte, 0, max(request.ContentLength, 0)+bytes.MinRead))
	_, err := content.ReadFrom(request.Body)
	return content.Bytes(), err
}

// send makes a request once. It reads any reply but an object's content whole, so that a cut one is a failure.
func (t *patientTransport) send(request *http.Request, content []byte) (*http.Response, error) {
	if len(content) > 0 {
		const slowest = 32 << 10 // bytes a second; nothing else ends an upload that the server has stopped reading
		ctx, cancel := context.WithTimeout(request.Context(), 2*remote.StallTimeout+time.Duration(len(content)/slowest)*time.Second)
		defer cancel()
		request = request.Clone(ctx)
		request.Body = io.NopCloser(bytes.NewReader(content))
	}
	reply, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	t.answered.Store(request.URL.Host, true)
	reply.Header.Del("Expires")              // the library fails on one that is no date, such as 0
	reply.Header.Del("X-Minio-Source-Mtime") // it would take this for the time, which a listing does not
	if request.Header.Get("Range") != "" && reply.StatusCode < http.StatusMultipleChoices {
		return reply, nil
	}
	body := reply.Body
	defer body.Close()
	defer time.AfterFunc(remote.StallTimeout, func() { _ = body.Close() }).Stop()
	const longestReply = 64 << 20 // a page of the longest keys has about 4 MiB
	whole, err := io.ReadAll(io.LimitReader(body, longestReply))
	if err != nil {
		return nil, err
	}
	reply.Body = io.NopCloser(bytes.NewReader(whole))
	return reply, nil
}
