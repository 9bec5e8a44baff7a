// Package manifest is the file that "duepost apply" reads, and what the command and the server say about it.
package manifest

// The limits on a file, once its aliases and variables are expanded.
const (
	MaxBytes  = 8 << 20
	MaxValues = 250_000
	maxDepth  = 64
)

// File declares an app's configuration. Every value is text, as it was typed, and the server judges it.
type File struct {
	// Name owns what the file declares.
	Name       string       `json:"name,omitempty"`
	Queues     []*Queue     `json:"queues,omitempty"`
	Groups     []*Group     `json:"groups,omitempty"`
	Schedules  []*Schedule  `json:"schedules,omitempty"`
	Sources    []*Source    `json:"sources,omitempty"`
	Alerts     []*Alert     `json:"alerts,omitempty"`
	EventTypes []*EventType `json:"eventTypes,omitempty"`
}

// Queue declares a queue.
type Queue struct {
	Name        string `json:"name,omitempty"`
	Parallelism string `json:"parallelism,omitempty"`
}

// Group declares a URL group.
type Group struct {
	Name      string     `json:"name,omitempty"`
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	Defaults  Options    `json:"defaults,omitzero"`
}

// Endpoint is a member of a Group.
type Endpoint struct {
	URL  string `json:"url,omitempty"`
	Name string `json:"name,omitempty"`
}

// Schedule declares a schedule.
type Schedule struct {
	ID            string `json:"id,omitempty"`
	Cron          string `json:"cron,omitempty"`
	Timezone      string `json:"timezone,omitempty"`
	Destination   string `json:"destination,omitempty"`
	Body          string `json:"body,omitempty"`
	SkipIfRunning string `json:"skipIfRunning,omitempty"`
	// GroupDefaults is false for a schedule that takes none of its group's defaults.
	GroupDefaults string `json:"groupDefaults,omitempty"`
	Options
}

// Source declares a source.
type Source struct {
	Name        string   `json:"name,omitempty"`
	Provider    string   `json:"provider,omitempty"`
	Secrets     []string `json:"secrets,omitempty"`
	VerifyToken string   `json:"verifyToken,omitempty"`
	HMAC        HMAC     `json:"hmac,omitzero"`
	RateLimit   string   `json:"rateLimit,omitempty"`
	Routes      []Route  `json:"routes,omitempty"`
}

// HMAC says how a source's provider signs.
type HMAC struct {
	Header    string `json:"header,omitempty"`
	Algorithm string `json:"algorithm,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	Prefix    string `json:"prefix,omitempty"`
}

// Route says where some of a source's events go.
type Route struct {
	Events      []string `json:"events,omitempty"`
	When        string   `json:"when,omitempty"`
	Destination string   `json:"destination,omitempty"`
	Options
}

// Alert declares an alert.
type Alert struct {
	Name   string   `json:"name,omitempty"`
	To     string   `json:"to,omitempty"`
	Format string   `json:"format,omitempty"`
	Events []string `json:"events,omitempty"`
}

// EventType declares an event type.
type EventType struct {
	Name         string          `json:"name,omitempty"`
	Description  string          `json:"description,omitempty"`
	GroupName    string          `json:"groupName,omitempty"`
	FeatureFlags []string        `json:"featureFlags,omitempty"`
	Deprecated   string          `json:"deprecated,omitempty"`
	Archived     string          `json:"archived,omitempty"`
	Schemas      map[string]JSON `json:"schemas,omitempty"`
}

// JSON is a document's text. A file may write it as YAML, and no variable is expanded in it.
type JSON string

// Request asks the server to make an app as a file declares.
type Request struct {
	File File `json:"file"`
	// Secrets are the paths of the values that came from the environment.
	Secrets  []string `json:"secrets,omitempty"`
	DryRun   bool     `json:"dryRun,omitempty"`
	Prune    bool     `json:"prune,omitempty"`
	TakeOver bool     `json:"takeOver,omitempty"`
}

// Action is what a Change does.
type Action string

// Adopt changes only who owns a thing.
const (
	Create Action = "create"
	Update Action = "update"
	Adopt  Action = "adopt"
	Delete Action = "delete"
)

// Change is one step of a Plan. It names fields and holds no values, so it holds no secret.
type Change struct {
	Action Action   `json:"action"`
	Kind   string   `json:"kind"`
	Name   string   `json:"name"`
	Fields []string `json:"fields,omitempty"`
}

// Plan is what applying a file changes.
type Plan struct {
	Changes   []Change `json:"changes"`
	Unchanged int      `json:"unchanged"`
	// Prunable counts what the file's name owns and the file lacks, if that is not being pruned.
	Prunable int `json:"prunable"`
}

// Mistake is something wrong with a file.
type Mistake struct {
	// Path is where, such as schedules.0.cron. It is empty for the file as a whole.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	Line   int    `json:"-"`
}
