package s3

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// emptyBodyHash is the SHA-256 of no bytes.
const emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// Sign gives a request without a body AWS's Signature Version 4 for a service, such as "glue",
// with the store's credentials and region. It is for an Iceberg catalogue beside the store.
func (s *Store) Sign(request *http.Request, service string) error {
	c, err := s.connect()
	if err != nil {
		return err
	}
	keys, err := c.credentials.GetWithContext(nil)
	if err != nil {
		return err
	} else if keys.AccessKeyID == "" {
		return errors.New("there are no AWS credentials to sign with; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	}
	request.Header.Set("X-Amz-Content-Sha256", emptyBodyHash)
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = service == "s3" })
	return signer.SignHTTP(request.Context(),
		aws.Credentials{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken},
		request, emptyBodyHash, service, cmp.Or(c.Region, usualRegion), time.Now())
}
