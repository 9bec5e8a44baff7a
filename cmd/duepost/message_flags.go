package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/client"
)

// maxInputBytes is the most that MAX_REQUEST_BYTES can be.
const maxInputBytes = 256 << 20

// optionFlag is a flag that stands for one of the API's headers. The server
// judges its value.
type optionFlag struct{ name, header, usage string }

var sharedOptionFlags = []optionFlag{
	{"method", "Upstash-Method", "HTTP `method` of the delivery (default POST)"},
	{"delay", "Upstash-Delay", "`duration` to wait first, such as 30s or 1d12h"},
	{"retries", "Upstash-Retries", "`number` of attempts after the first (default 3)"},
	{"timeout", "Upstash-Timeout", "`duration` of each attempt, at most"},
	{"callback", "Upstash-Callback", "`URL` to tell of each attempt"},
	{"failure-callback", "Upstash-Failure-Callback", "`URL` to tell if it becomes a dead letter"},
}

// messageFlags describe a message, for publish and for schedule create.
type messageFlags struct {
	data, queue              string
	headers, options, labels []string
	byHeader                 map[string]*string
}

func (f *messageFlags) addTo(command *cobra.Command, own ...optionFlag) {
	flags := command.Flags()
	flags.StringVarP(&f.data, "data", "d", "", "the `body`; @FILE reads a file, and @- standard input")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "`'Name: value'` to deliver; @FILE reads one from each line")
	flags.StringArrayVar(&f.options, "option", nil, "any other publish option, as `'Upstash-Name: value'`")
	flags.StringVar(&f.queue, "queue", "", "`name` of a queue to go through")
	flags.StringArrayVar(&f.labels, "label", nil, "`labels` to find it by")
	f.byHeader = map[string]*string{}
	for _, flag := range append(own, sharedOptionFlags...) {
		f.byHeader[flag.header] = flags.String(flag.name, "", flag.usage)
	}
	completeWith(command, "method", "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
}

func (f *messageFlags) message(destination string) (client.Message, error) {
	options, err := readHeaders(f.options)
	if err != nil {
		return client.Message{}, fmt.Errorf("--option: %w", err)
	}
	for name := range options {
		if !strings.HasPrefix(name, "Upstash-") && !strings.HasPrefix(name, "Duepost-") {
			return client.Message{}, fmt.Errorf("--option: %q is not an Upstash- or Duepost- option; to deliver it, use --header", name)
		}
	}
	forwarded, err := readHeaders(f.headers)
	if err != nil {
		return client.Message{}, fmt.Errorf("--header: %w", err)
	}
	for name, values := range forwarded {
		options["Upstash-Forward-"+name] = values
	}
	for _, label := range f.labels {
		options.Add("Upstash-Label", label)
	}
	for name, value := range f.byHeader {
		if text := strings.TrimSpace(*value); text != "" {
			options.Set(name, text)
		}
	}
	body, err := readArgument(f.data)
	if err != nil {
		return client.Message{}, fmt.Errorf("--data: %w", err)
	}
	return client.Message{Destination: destination, Queue: strings.TrimSpace(f.queue), Options: options, Body: body}, nil
}

// readHeaders does not quote a bad line, which may be a secret.
func readHeaders(arguments []string) (http.Header, error) {
	header := http.Header{}
	for _, argument := range arguments {
		text, err := readArgument(argument)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			name, value, found := strings.Cut(line, ":")
			if name = strings.TrimSpace(name); found && name != "" {
				header.Add(name, strings.TrimSpace(value))
			} else if strings.TrimSpace(line) != "" {
				return nil, errors.New("write each as 'Name: value'")
			}
		}
	}
	return header, nil
}

// readArgument returns argument itself or, for @FILE, what the file holds.
func readArgument(argument string) (content []byte, err error) {
	path, isFile := strings.CutPrefix(argument, "@")
	if !isFile {
		return []byte(argument), nil
	}
	file := os.Stdin
	if path != standardStream {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	if content, err = io.ReadAll(io.LimitReader(file, maxInputBytes+1)); len(content) > maxInputBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", file.Name(), maxInputBytes>>20)
	}
	return content, err
}
