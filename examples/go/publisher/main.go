// Publisher publishes three kinds of job with nothing but net/http.
//
//	go run ./examples/go/publisher [receiver URL]
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	flag.Parse()
	if err := run(cmp.Or(flag.Arg(0), "http://127.0.0.1:3000")); err != nil {
		log.Fatal(err)
	}
}

func run(receiver string) error {
	duepost := client{baseURL: os.Getenv("QSTASH_URL"), token: os.Getenv("QSTASH_TOKEN")}
	if duepost.baseURL == "" || duepost.token == "" {
		return errors.New("set QSTASH_URL and QSTASH_TOKEN, as printed by `duepost dev`")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()

	reminder, err := duepost.post(ctx, "/v2/publish/"+receiver+"/reminders", `{"user":7}`, http.Header{
		"Upstash-Delay": {"3s"},
	})
	if err != nil {
		return fmt.Errorf("publish the reminder: %w", err)
	}
	fmt.Println("reminder", reminder.MessageID)

	// The fixed id makes a second run replace the schedule instead of adding one.
	report, err := duepost.post(ctx, "/v2/schedules/"+receiver+"/reports", `{"report":"sales"}`, http.Header{
		"Upstash-Cron":        {"*/5 * * * * *"}, // with six fields, the first is seconds
		"Upstash-Schedule-Id": {"example-report"},
	})
	if err != nil {
		return fmt.Errorf("schedule the report: %w", err)
	}
	fmt.Println("report", report.ScheduleID)

	// Publishing the same deduplication id within ten minutes returns the first message.
	invoice, err := duepost.post(ctx, "/v2/publish/"+receiver+"/invoices", `{"invoice":42}`, http.Header{
		"Upstash-Retries":          {"5"},
		"Upstash-Deduplication-Id": {"invoice-42"},
	})
	if err != nil {
		return fmt.Errorf("publish the invoice: %w", err)
	}
	fmt.Println("invoice", invoice.MessageID)
	return nil
}

type client struct{ baseURL, token string }

type reply struct {
	MessageID  string `json:"messageId"`
	ScheduleID string `json:"scheduleId"`
	Error      string `json:"error"`
}

func (c client) post(ctx context.Context, path, body string, options http.Header) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header = options
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()

	var answer reply
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return reply{}, fmt.Errorf("%s: %w", response.Status, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return reply{}, fmt.Errorf("%s: %s", response.Status, answer.Error)
	}
	return answer, nil
}
