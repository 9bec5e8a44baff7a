package signing_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/duepost/duepost/signing"
)

func ExampleMiddleware() {
	// A receiver reads these from QSTASH_CURRENT_SIGNING_KEY and QSTASH_NEXT_SIGNING_KEY.
	keys := signing.Keys{Current: signing.NewKey(), Next: signing.NewKey()}

	requireSignature, err := signing.Middleware(signing.Config{Keys: keys, BaseURL: "https://example.com"})
	if err != nil {
		log.Fatal(err)
	}
	handler := requireSignature(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(w, r.Body)
	}))

	// Play duepost's part, then send the same signature to another path.
	signature, err := signing.Sign(keys.Current, "https://example.com/jobs", []byte("hello\n"), time.Now())
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range []string{"/jobs", "/admin"} {
		request := httptest.NewRequest(http.MethodPost, path, strings.NewReader("hello\n"))
		request.Header.Set(signing.Header, signature)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		fmt.Print(response.Code, " ", response.Body)
	}
	// Output:
	// 200 hello
	// 401 signature is for another URL
}

func ExampleVerify() {
	const url = "https://example.com/jobs"
	keys := signing.Keys{Current: signing.NewKey(), Next: signing.NewKey()}
	signature, err := signing.Sign(keys.Current, url, []byte(`{"id":1}`), time.Now())
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(signing.Verify(keys, signature, url, []byte(`{"id":1}`), time.Now()))
	fmt.Println(signing.Verify(keys, signature, url, []byte(`{"id":2}`), time.Now()))
	fmt.Println(signing.Verify(keys, signature, url, []byte(`{"id":1}`), time.Now().Add(time.Hour)))
	// Output:
	// <nil>
	// body differs from the one signed
	// signature has expired
}
