// Receiver prints the jobs that duepost delivers, and refuses every other request.
//
//	go run ./examples/go/receiver
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/duepost/duepost/signing"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "3000"))
	if err != nil {
		log.Fatal(err)
	}
	// Behind a proxy, this is the public address that jobs are published to.
	baseURL := "http://" + listener.Addr().String()

	onlySigned, err := signing.Middleware(signing.Config{
		BaseURL: baseURL,
		Keys: signing.Keys{
			Current: os.Getenv("QSTASH_CURRENT_SIGNING_KEY"),
			Next:    os.Getenv("QSTASH_NEXT_SIGNING_KEY"),
		},
	})
	if err != nil {
		log.Fatalf("set QSTASH_CURRENT_SIGNING_KEY and QSTASH_NEXT_SIGNING_KEY, as printed by `duepost dev`: %v", err)
	}

	fmt.Println("listening on", baseURL)
	server := http.Server{Handler: onlySigned(http.HandlerFunc(handleJob)), ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}

func handleJob(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// A job can arrive twice; its message id tells a repeat from a new one.
	fmt.Println(r.Header.Get("Upstash-Message-Id"), r.RequestURI, string(body))
	w.WriteHeader(http.StatusNoContent) // anything but a 2xx asks for a retry
}
