package queue

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// DeadLetterCollection has a document for each dead letter that has left the store.
const DeadLetterCollection = "dead-letters"

// WebhookLetterPrefix starts the names of the list that webhooks' deliveries join instead,
// here and in lua/lib/dead_letters.lua.
const WebhookLetterPrefix = "webhook-"

var letterCollections = []string{DeadLetterCollection, WebhookLetterPrefix + DeadLetterCollection}

// letterData is the data of such a document. The tags are the stored format: add
// fields freely, but never reuse or retype a tag.
type letterData struct {
	MessageID string `msgpack:"i"`
	Record    string `msgpack:"c"`
	Due       int64  `msgpack:"d"`
	LastEntry string `msgpack:"e"`
	Retried   int    `msgpack:"n,omitempty"`
	Damage    string `msgpack:"z,omitempty"`
	Response  string `msgpack:"r,omitempty"`
}

// LetterKey is the key of a dead letter's document. Keys sort as ids do, which must be well formed.
func LetterKey(id string) string {
	var key []byte
	for part := range strings.SplitSeq(id, "-") {
		number, _ := strconv.ParseUint(part, 10, 64)
		key = binary.BigEndian.AppendUint64(key, number)
	}
	return string(key)
}

// LetterDocument describes a dead letter that has been read from the store, and returns it decoded too.
func LetterDocument(id string, v *View, response string) (database.Document, *message.DeadLetter) {
	data := letterData{v.ID, v.Record, v.Due, v.LastEntry, v.Retried, v.Damage, response}
	letter := data.letter(id)
	if letter.Message.Webhook != nil { // the history has the response's body, and erases it there
		letter.Response.Body = nil
		data.Response = redisx.Encode(&letter.Response)
	}
	terms := letter.Terms()
	if blob := letter.Message.Blob; blob != nil {
		terms = append(terms, message.BlobTerm(blob.ID))
	}
	return database.Document{Key: LetterKey(id), Time: redisx.EntryTime(id), Terms: terms, Data: []byte(redisx.Encode(&data)), Items: 1}, letter
}

// LetterIn decodes a dead letter's document. One that is damaged gives a letter that says so.
func LetterIn(doc database.Document) *message.DeadLetter {
	var data letterData
	if redisx.Decode(string(doc.Data), &data) != nil {
		data = letterData{Damage: "the dead letter in the database is damaged"}
	}
	key := []byte(doc.Key)
	letter := data.letter(fmt.Sprintf("%d-%d", binary.BigEndian.Uint64(key), binary.BigEndian.Uint64(key[8:])))
	letter.Moved = true
	return letter
}

func (d *letterData) letter(id string) *message.DeadLetter {
	v := View{ID: d.MessageID, Record: d.Record, Phase: message.Dead, Due: d.Due, LastEntry: d.LastEntry, Retried: d.Retried, DeadLetter: id, Damage: d.Damage}
	return &message.DeadLetter{ID: id, Message: v.Message(), Response: ResponseOf(d.Response)}
}

// MovedMessages returns, by id, those of the messages whose dead letters the database has.
// They outlast their history.
func MovedMessages(ctx context.Context, app *apps.App, ids []string) (map[string]*message.Message, error) {
	found := map[string]*message.Message{}
	terms := (&message.Filter{MessageIDs: ids}).Terms()
	if app.Database() == nil || len(terms) == 0 {
		return found, nil
	}
	for _, name := range letterCollections {
		for doc, err := range app.Collection(name).Find(ctx, database.Search{Terms: terms}) {
			if err != nil {
				return nil, err
			}
			if m := LetterIn(doc).Message; slices.Contains(ids, m.ID) {
				found[m.ID] = m
			}
		}
	}
	return found, nil
}
