package message

// SourceLink ties a message to the source that received its event.
type SourceLink struct {
	Name      string `msgpack:"n"`
	EventType string `msgpack:"t,omitempty"`
}

// SourceName is empty for a message that came from no source.
func (c *Content) SourceName() string {
	if c.Source == nil {
		return ""
	}
	return c.Source.Name
}

// SourceEventType is empty for a message that came from no source, or whose event has no type.
func (c *Content) SourceEventType() string {
	if c.Source == nil {
		return ""
	}
	return c.Source.EventType
}
