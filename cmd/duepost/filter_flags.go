package main

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duepost/duepost/internal/message"
)

// maxLimit bounds a list, which is held in memory to be laid out.
const maxLimit = 100_000

// filterFlag is a flag that stands for one of the API's filters.
type filterFlag struct{ name, parameter, usage string }

var sharedFilterFlags = []filterFlag{
	{"message", "messageId", "only these message `ids`"},
	{"url", "url", "only messages to exactly this `URL`"},
	{"label", "label", "only messages with one of these `labels`"},
	{"queue", "queueName", "only messages in these `queues`"},
	{"pull-queue", "pullQueue", "only messages in these pull `queues`"},
	{"group", "topicName", "only messages to these URL `groups`"},
	{"schedule", "scheduleId", "only messages from the schedules with these `ids`"},
	{"source", "sourceName", "only messages that these `sources` received"},
}

// filterFlags narrow the log or the dead letters. An empty value is passed on
// for the server to refuse, since dropping it would select more than was meant.
type filterFlags struct {
	byParameter map[string]*[]string
}

func (f *filterFlags) addTo(command *cobra.Command, own ...filterFlag) {
	f.addOnly(command, append(own, sharedFilterFlags...)...)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("schedule", completeScheduleIDs))
}

// addOnly is addTo for a list that is not of messages.
func (f *filterFlags) addOnly(command *cobra.Command, flags ...filterFlag) {
	f.byParameter = map[string]*[]string{}
	for _, flag := range flags {
		f.byParameter[flag.parameter] = command.Flags().StringArray(flag.name, nil, flag.usage)
	}
}

var (
	sinceFlag = filterFlag{"since", "fromDate", "only from this `time`: 2h (ago), 2030-01-31 or 2030-01-31T09:00:00Z"}
	untilFlag = filterFlag{"until", "toDate", "only up to this `time`"}
)

func (f *filterFlags) filter() (url.Values, error) {
	filter := url.Values{}
	for parameter, values := range f.byParameter {
		for _, value := range *values {
			filter.Add(parameter, strings.TrimSpace(value))
		}
	}
	for _, flag := range []filterFlag{sinceFlag, untilFlag} {
		if filter.Has(flag.parameter) {
			moment, err := parseMoment(filter.Get(flag.parameter))
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", flag.name, err)
			}
			filter.Set(flag.parameter, strconv.FormatInt(max(moment.UnixMilli(), 0), 10))
		}
	}
	return filter, nil
}

// parseMoment reads a time, or how long ago it was.
func parseMoment(text string) (time.Time, error) {
	if ago, err := message.ParseDuration(text, math.MaxInt64/2); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.ToUpper(text), time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not like 2h, 2030-01-31 or 2030-01-31T09:00:00Z", text)
}

func checkLimit(limit, least int) error {
	if limit < least || limit > maxLimit {
		return fmt.Errorf("--limit must be from %d to %d", least, maxLimit)
	}
	return nil
}
