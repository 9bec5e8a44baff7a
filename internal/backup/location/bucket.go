package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/duepost/duepost/internal/proxy"
)

const (
	// partSize is the memory that an upload takes. S3 allows 10,000 parts, so 156 GiB.
	partSize        = 16 << 20
	responseTimeout = time.Minute
	// tries is for each request. A backup that fails is retried as a whole.
	tries = 3
)

type bucket struct {
	client       *minio.Client
	name, prefix string
}

func parseBucket(u *url.URL, via *proxy.Proxy) (Location, error) {
	// A slash in a secret ends the host early, and leaves the rest of the secret in the path.
	if s3utils.CheckValidBucketName(u.Host) != nil || strings.Contains(u.Host, ":") || strings.Contains(u.Path, "@") {
		return nil, errors.New("must name a bucket, as in s3://KEY:SECRET@bucket/prefix?endpoint=https://host, with any / in the secret written as %2F")
	}
	query, err := url.ParseQuery(u.RawQuery)
	endpoint := cmp.Or(query.Get("endpoint"), variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	region := cmp.Or(query.Get("region"), variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"))
	query.Del("endpoint")
	query.Del("region")
	if err != nil || len(query) > 0 {
		return nil, errors.New("takes only the parameters endpoint and region")
	}
	server, err := url.Parse(endpoint)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "" || server.User != nil || strings.Trim(server.Path, "/") != "" {
		return nil, errors.New("its endpoint must be an http or https URL with no path, such as https://s3.example.com")
	}
	keys, err := credentialsOf(u)
	if err != nil {
		return nil, err
	}

	transport := proxy.Route{Proxy: via}.Transport()
	transport.ResponseHeaderTimeout, transport.DisableCompression = responseTimeout, true
	client, err := minio.New(server.Host, &minio.Options{
		Creds: keys, Secure: server.Scheme == "https", Region: region, Transport: transport, MaxRetries: tries,
	})
	if err != nil {
		return nil, err
	}
	return &bucket{client, u.Host, strings.Trim(path.Clean("/"+u.Path), "/")}, nil
}

// credentialsOf never asks an instance's metadata service.
func credentialsOf(u *url.URL) (*credentials.Credentials, error) {
	key, secret, token := variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")
	if u.User != nil {
		key, token = u.User.Username(), ""
		secret, _ = u.User.Password()
	}
	if key == "" || secret == "" {
		return nil, errors.New("needs credentials: write s3://KEY:SECRET@bucket, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return credentials.NewStaticV4(key, secret, token), nil
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func (b *bucket) String() string {
	return "s3://" + path.Join(b.name, b.prefix) + " at " + b.client.EndpointURL().Host
}

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

// nameOf returns the backup that an object's key names, if it is one of this location's.
func (b *bucket) nameOf(key string) (string, bool) {
	name := path.Base(key)
	return name, backupName.MatchString(name) && key == b.key(name)
}

func (*bucket) Prepare() error { return nil }

func (b *bucket) Put(ctx context.Context, name string, content io.Reader) error {
	_, err := b.client.PutObject(ctx, b.name, b.key(name), content, -1, minio.PutObjectOptions{PartSize: partSize, SendContentMd5: true})
	return err
}

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	content, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return content, err
}

func (b *bucket) List(ctx context.Context) (names []string, _ error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.key("duepost-")}) {
		if object.Err != nil {
			return nil, object.Err
		} else if name, ok := b.nameOf(object.Key); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, ctx.Err()
}

func (b *bucket) Remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{})
}

func (b *bucket) ClearUnfinished(ctx context.Context) (err error) {
	for upload := range b.client.ListIncompleteUploads(ctx, b.name, b.key("duepost-"), true) {
		if _, ok := b.nameOf(upload.Key); ok {
			upload.Err = minio.Core{Client: b.client}.AbortMultipartUpload(ctx, b.name, upload.Key, upload.UploadID)
		}
		err = errors.Join(err, upload.Err)
	}
	return err
}

func (b *bucket) isFile(ctx context.Context) (bool, error) {
	if b.prefix == "" {
		return false, nil
	}
	info, err := b.client.StatObject(ctx, b.name, b.prefix, minio.StatObjectOptions{})
	// The answer has no body to give a cause in, so a refusal is left for the listing to explain.
	if status := minio.ToErrorResponse(err).StatusCode; status == http.StatusNotFound || status == http.StatusForbidden {
		return false, nil
	}
	return err == nil && info.Size > 0, err // some servers show a prefix as an empty object
}

func (b *bucket) ofBackups() Location {
	if prefix, name := path.Split(b.prefix); backupName.MatchString(name) {
		return &bucket{b.client, b.name, strings.TrimSuffix(prefix, "/")}
	}
	return b
}
