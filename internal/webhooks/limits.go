package webhooks

// The limits on an app's configuration.
const (
	MaxCustomers  = 1_000_000
	MaxEventTypes = 2000
	// MaxEndpoints is for each customer.
	MaxEndpoints = 50

	// MaxUIDLength also bounds an event type's name, a group's name and a feature flag.
	MaxUIDLength = 256
	// MaxNameLength and MaxDescriptionLength count characters.
	MaxNameLength        = 256
	MaxDescriptionLength = 2000
	MaxURLBytes          = 2048
	MaxMetadataBytes     = 4096
	MaxThrottleRate      = 65535

	// MaxFilterBytes bounds the names in an endpoint's EventTypes, taken together.
	MaxFilterBytes   = 32 << 10
	MaxChannels      = 10
	MaxChannelLength = 128

	MaxHeaders = 32
	// MaxHeaderBytes bounds one header's value, and MaxHeadersBytes all names and values.
	MaxHeaderBytes  = 4096
	MaxHeadersBytes = 16 << 10

	// MaxSchemasBytes bounds all the versions of an event type's schema.
	MaxSchemasBytes   = 128 << 10
	MaxSchemaVersions = 20
	MaxSchemaDepth    = 64
	MaxFeatureFlags   = 20
)
