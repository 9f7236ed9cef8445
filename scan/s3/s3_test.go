package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/remote"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/s3"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// mock returns a store whose server is handle.
func mock(t *testing.T, handle http.HandlerFunc) *s3.Store {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	store := s3.New(s3.Config{
		Endpoint: server.URL, Region: "eu-west-1", AccessKeyID: "id", SecretAccessKey: "key-Secret", SessionToken: "token-Secret",
	})
	s3.SetPatience(store, time.Second)
	return store
}

func readWhole(t *testing.T, store scan.Store, file scan.Entry) ([]byte, error) {
	object := must(store.Open(t.Context(), file))
	defer object.Close()
	return io.ReadAll(io.NewSectionReader(object, 0, file.Size))
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for want, body := range map[string]string{
		"InvalidToken: bad ... (the bucket is in region us-west-2": "<Error><Code>InvalidToken</Code><Message>bad %s</Message></Error>",
		"the server answered 400 Bad Request":                      "your headers: %x",
	} {
		_, err := mock(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "us-west-2")
			http.Error(w, fmt.Sprintf(body, r.Header.Get("X-Amz-Security-Token")), http.StatusBadRequest)
		}).List(t.Context(), "s3://bucket/a")
		if !strings.HasPrefix(fmt.Sprint(err), want) || strings.Contains(err.Error(), "headers") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, endpoint := range []string{"http://id:Secret@127.0.0.1:1", "id:Secret@127.0.0.1:1", "http://127.0.0.1:1/%Secret"} {
		_, err := s3.New(s3.Config{Endpoint: endpoint, AccessKeyID: "id", SecretAccessKey: "key"}).Stat(t.Context(), "s3://bucket/a")
		if text := fmt.Sprint(err); !strings.Contains(text, "endpoint must be") || strings.Contains(text, "Secret") {
			t.Errorf("%s: got %v, want a refusal of the endpoint without the secret", endpoint, err)
		}
	}
}

func TestOnlyAServerThatIsDownIsAnOutage(t *testing.T) {
	for status, isOutage := range map[int]bool{http.StatusServiceUnavailable: true, http.StatusForbidden: false, 0: true} {
		store := mock(t, func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		})
		s3.SetPatience(store, time.Millisecond)
		if _, err := store.List(t.Context(), "s3://bucket/a"); errors.As(err, new(remote.Outage)) != isOutage {
			t.Errorf("status %d gives %v, which is of the wrong kind", status, err)
		}
	}
}

func TestAServerThatIgnoresHeadersGivesNoWrongBytes(t *testing.T) {
	content := strings.Repeat("x", 2<<20)
	for ignored, want := range map[string]string{"Range": "must support range requests", "If-Match": scan.ErrChanged.Error()} {
		store := mock(t, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del(ignored)
			w.Header().Set("ETag", `"Range"`)
			http.ServeContent(w, r, "", time.Now(), strings.NewReader(content))
		})
		object := must(store.Open(t.Context(), scan.Entry{Path: "s3://bucket/a", Size: 2 << 20, Version: ignored}))
		if _, err := object.ReadAt(make([]byte, 10), 1<<20); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("without %s: got %v, want %s in it", ignored, err, want)
		}
		object.Close()
	}
}

func TestACancelledListingIsNoShortOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := mock(t, http.NotFound).List(ctx, "s3://bucket"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestAllSpellingsResolveAlike(t *testing.T) {
	for endpoint, want := range map[string]string{
		"":                                   "s3://bucket/a//B",
		"https://s3.eu-west-1.amazonaws.com": "s3://bucket/a//B",
		"https://LocalHost:443/":             "s3://bucket@localhost/a//B",
		"http://localhost":                   "s3://bucket@localhost/a//B",
		"http://127.0.0.1:1":                 "s3://bucket@127.0.0.1:1/a//B",
	} {
		store := s3.New(s3.Config{Endpoint: endpoint, AccessKeyID: "id", SecretAccessKey: "key"})
		s3.Intercept(t, store, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
		for _, scheme := range []string{"s3", "s3a", "S3N"} {
			if got, err := store.Resolve(t.Context(), scheme+"://bucket/a//B"); got != want {
				t.Errorf("%s at %q: got %s, %v, want %s", scheme, endpoint, got, err, want)
			}
		}
	}
}

func TestAThrottledListingGoesOnFromItsPage(t *testing.T) {
	var requests, firstPages, throttled atomic.Int32
	store := mock(t, func(w http.ResponseWriter, r *http.Request) {
		switch n := requests.Add(1); {
		case !r.URL.Query().Has("continuation-token"):
			firstPages.Add(1)
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>a</Key></Contents><IsTruncated>true</IsTruncated>",
				"<NextContinuationToken>a</NextContinuationToken></ListBucketResult>")
		case n == 2:
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, "<ListBucketResult><Conte")
		case n <= throttled.Load():
			http.Error(w, "<Error><Code>SlowDown</Code><Message>Wait.</Message></Error>", http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>b</Key></Contents></ListBucketResult>")
		}
	})
	throttled.Store(10)
	if entries, err := store.List(t.Context(), "s3://bucket"); len(entries) != 2 || firstPages.Load() != 1 {
		t.Errorf("got %v, %v, and began %d times, want 2 entries from one start", entries, err, firstPages.Load())
	}
	throttled.Store(1 << 30)
	if _, err := store.List(t.Context(), "s3://bucket"); fmt.Sprint(err) != "SlowDown: Wait" {
		t.Errorf("throttled for good: %v", err)
	}
}

func TestAnObjectWithOddHeadersAndNoETag(t *testing.T) {
	var seconds atomic.Int64
	seconds.Store(1e9)
	store := mock(t, func(w http.ResponseWriter, r *http.Request) {
		modified := time.Unix(seconds.Load(), 123e6).UTC()
		if r.URL.Query().Has("list-type") {
			fmt.Fprintf(w, "<ListBucketResult><Contents><Key>a</Key><Size>3</Size><LastModified>%s</LastModified></Contents>"+
				"</ListBucketResult>", modified.Format(time.RFC3339Nano))
			return
		}
		w.Header().Set("Expires", "0")
		w.Header().Set("X-Minio-Source-Mtime", "2020-01-01T00:00:00Z")
		http.ServeContent(w, r, "", modified, strings.NewReader("abc"))
	})
	file := must(store.Stat(t.Context(), "s3://bucket/a"))
	if listed := must(store.List(t.Context(), "s3://bucket"))[0]; !listed.Modified.Equal(file.Modified) || file.Version != "" {
		t.Errorf("listed as %+v, but it is %+v", listed, file)
	}
	if got, err := readWhole(t, store, file); string(got) != "abc" {
		t.Errorf("got %q, %v, want abc", got, err)
	}
	seconds.Add(1)
	if got, err := readWhole(t, store, file); len(got) > 0 || !errors.Is(err, scan.ErrChanged) {
		t.Errorf("once replaced: got %q, %v, want nothing and ErrChanged", got, err)
	}
}
