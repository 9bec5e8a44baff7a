// Worker takes jobs from the pull queue "emails" until it is told to stop.
//
//	go run ./examples/go/worker
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	baseURL, token := os.Getenv("QSTASH_URL"), os.Getenv("QSTASH_TOKEN")
	if baseURL == "" || token == "" {
		log.Fatal("set QSTASH_URL and QSTASH_TOKEN, as printed by `duepost dev`")
	}
	emails := queue{url: baseURL + "/v1/queues/emails", token: token}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	for ctx.Err() == nil {
		if err := work(ctx, emails); err != nil && ctx.Err() == nil {
			log.Print(err) // nothing is lost: a job that was not acknowledged comes back
			time.Sleep(time.Second)
		}
	}
}

// work waits for a job and does it.
func work(ctx context.Context, emails queue) error {
	received, err := emails.post(ctx, "receive", fields{"wait": "20s", "visibility": "1m"})
	if err != nil || len(received.Messages) == 0 {
		return err
	}
	job := received.Messages[0]
	ctx = context.WithoutCancel(ctx) // a job in hand is finished, even when stopping

	action, input := "ack", fields{"receipts": []string{job.Receipt}}
	if err := sendEmail(job); err != nil {
		log.Printf("%s failed: %v", job.MessageID, err)
		action, input["delay"] = "hand-back", fmt.Sprintf("%ds", 5*(job.Retried+1))
	}
	settled, err := emails.post(ctx, action, input)
	if len(settled.Stale) > 0 {
		return fmt.Errorf("%s was no longer ours: it outlasted its visibility, or was cancelled", job.MessageID)
	}
	return err
}

func sendEmail(job message) error {
	if job.Body == "" {
		return errors.New("no address")
	}
	// A job can arrive twice; its message id tells a repeat from a new one.
	fmt.Printf("%s emailed %q\n", job.MessageID, job.Body)
	return nil
}

type queue struct{ url, token string }

type fields map[string]any

type message struct {
	MessageID, Receipt, Body string
	Retried                  int
}

type reply struct {
	Messages []message
	Stale    []string
}

func (q queue) post(ctx context.Context, action string, input fields) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // longer than a receive waits
	defer cancel()
	body, err := json.Marshal(input)
	if err != nil {
		return reply{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, q.url+"/"+action, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Authorization", "Bearer "+q.token)

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(response.Body)
		return reply{}, fmt.Errorf("%s: %s: %s", action, response.Status, cause)
	}
	var answer reply
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}
