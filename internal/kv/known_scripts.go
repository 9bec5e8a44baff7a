package kv

// The limiters of @upstash/ratelimit from 2.0.8 on, whose replies end with the limit in force.
var (
	fixedLimit       = &standIn{access: Write, keys: 1, args: []string{"limit", "period", "cost"}, lua: "fixed_limit"}
	fixedRemaining   = &standIn{access: Read, keys: 1, args: []string{"limit"}, lua: "fixed_remaining"}
	slidingLimit     = &standIn{access: Write, keys: 2, args: []string{"limit", "now", "period", "cost"}, lua: "sliding_limit"}
	slidingRemaining = &standIn{access: Read, keys: 2, args: []string{"limit", "now", "period"}, lua: "sliding_remaining"}
	bucketLimit      = &standIn{access: Write, keys: 1, args: []string{"limit", "period", "refill", "now", "cost"}, lua: "bucket_limit"}
	bucketRemaining  = &standIn{access: Read, keys: 1, args: []string{"limit"}, lua: "bucket_remaining"}
)

// A bare counter serves cachedFixedWindow and, before 2.0.8, fixedWindow.
var (
	counterAdd  = &standIn{access: Write, keys: 1, args: []string{"period", "cost"}, lua: "counter_add"}
	counterUsed = &standIn{access: Read, keys: 1, lua: "counter_used"}
)

// Earlier releases differ by these presets, which lua/lib/upstash.lua explains.
var (
	overdrawingBucket = bucketLimit.with("overdraws", true)
	earlyBucket       = overdrawingBucket.with("checks_refunds", true).replying(2)
	earlySliding      = slidingLimit.with("checks_refunds", true).replying(1)
)

var topEvents = &standIn{access: Read, keys: 1, args: []string{"now", "period", "hours", "top"}, prepare: Session.topEvents}

var knownScripts = map[string]*standIn{
	// @upstash/ratelimit: fixedWindow
	"0fa9c90dc1d0dad21151e74386e59530a377c65d": counterAdd.with("cost", 1), // 1.0.0 to 1.0.1
	"375e8c55641c07e85ce7154463000f11d3abe109": counterAdd,                 // 1.0.3
	"b13943e359636db027ad280f1def143f02158c13": counterAdd,                 // 1.1.1 to 2.0.7
	"472e55443b62f60d0991028456c57815a387066d": fixedLimit,                 // 2.0.8
	"b2efc02798c8e9b471a10f9b1d5745db89923ff3": fixedLimit,                 // from 2.1.0
	"8c4c341934502aee132643ffbe58ead3450e5208": counterUsed,                // 1.1.1 to 2.0.7
	"40515c9dd0a08f8584f5f9b593935f6a87c1c1c3": fixedRemaining,             // 2.0.8
	"823cb2a5a902d69681244f5e28e5ebb8f2a89edd": fixedRemaining,             // from 2.1.0

	// slidingWindow
	"44b366ac3ebd2eed87395e10481fc8a177f4dbd3": earlySliding.with("cost", 1), // 1.0.0 to 1.0.1
	"ae4802a9916a31174ad87bee0251593305dfc24b": earlySliding,                 // 1.0.3
	"e1391e429b699c780eb0480350cd5b7280fd9213": earlySliding,                 // 1.1.1 to 2.0.6
	"9b7842963bd73721f1a3011650c23c0010848ee3": slidingLimit.replying(1),     // 2.0.7
	"977fb636fb5ceb7e98a96d1b3a1272ba018efdae": slidingLimit,                 // 2.0.8
	"74740bb3d7792848093cdef586b6b6037c455fd6": slidingLimit,                 // from 2.1.0
	"ee3a3265fad822f83acad23f8a1e2f5c0b156b03": slidingRemaining,             // 2.0.8
	"7ca36169e0fc9caedd81b4eef8e99854c157f9b5": slidingRemaining,             // from 2.1.0

	"65a73ac5a05bf9712903bc304b77268980c1c417": {access: Read, keys: 2, args: []string{"now", "period"}, lua: "sliding_used"}, // 1.1.1 to 2.0.7

	// tokenBucket
	"ae937bd405fc3d477702b7f072e7badb5a8b42cb": earlyBucket.with("cost", 1),   // 1.0.0 to 1.0.1
	"5bece90aeef8189a8cfd28995b479529e270b3c6": earlyBucket,                   // 1.0.3 to 2.0.6
	"d1f857ebbdaeca90ccd2cd4eada61d7c8e5db1ca": overdrawingBucket.replying(2), // 2.0.7
	"b35c5bc0b7fdae7dd0573d4529911cabaf9d1d89": overdrawingBucket,             // 2.0.8
	"a9873a8026b509e99a49a0e5a2049756c693c384": overdrawingBucket,             // 2.1.0
	"d60be5bd3d83482ae229309f1f7425424f891204": bucketLimit,                   // from 2.2.0
	"67f84c3691a7a22a78a9a3761b836ea40ef9dd0d": bucketRemaining.replying(1),   // 1.1.1 to 1.2.1
	"a15be2bb1db2a15f7c82db06146f9d08983900d0": bucketRemaining.replying(2),   // 2.0.0 to 2.0.7
	"deb03663e8af5a968deee895dd081be553d2611b": bucketRemaining,               // 2.0.8
	"40daf4a441df736f5c99f8b77bbe176c909e5de4": bucketRemaining,               // from 2.1.0

	// cachedFixedWindow
	"5e209e83cb1af7b9ec0b9c3e76b5cd51768adaf6": counterAdd.with("cost", 1), // 1.0.0 to 1.0.1
	"c26b12703dd137939b9a69a3a9b18e906a2d940f": counterAdd,                 // 1.0.3 to 2.0.8
	"1861a700bafe96c833a483af6b1c28a8897cfdb0": counterAdd,                 // from 2.1.0
	"8e8f222ccae68b595ee6e3f3bf2199629a62b91a": counterUsed,                // 1.1.1 to 2.0.8
	"eb82f0e853d2fc9a236fa9bfbe704fda6ac2fc36": counterUsed,                // from 2.1.0

	// resetUsedTokens, up to 2.2.0 and after
	"54bd274ddc59fb3be0f42deee2f64322a10e2b50": {access: Remove, keys: 1, prepare: Session.resetLimit},
	"2456e0596b0cba036df5871178532f4b28305d5c": {access: Remove, keys: 1, args: []string{"stem"}, prepare: Session.resetLimit},

	// enableProtection, from 1.2.1
	"e8062088fe7e67994f617766e5d766490de1afb8": {access: Write, keys: 2, writes: 1, rest: "members", lua: "deny_list_check"},

	// @upstash/core-analytics, from 0.0.8. Earlier releases have no scripts.
	"9489a4bb59e12600757093ecde9e46dcfe14f046": {access: Read, keys: 1, args: []string{"field"}, prepare: Session.countByField},
	"889f06ad27a40aed3d1ed1fea1d75a2fc556c335": {access: Read, keys: 1, args: []string{"now", "period", "hours"}, prepare: Session.countByEvent},
	"fb660e4126fb6827f16df10f2494541f4e816fd5": topEvents.replying(2), // 0.0.8
	"c76ca4c298985b09f7f824321b851b2c64f01d8c": topEvents,             // 0.0.9
	"bce9567d6a2ce82ccf2767b3bd2b374f8ec904ef": topEvents,             // 0.0.10

	// Python's upstash-ratelimit 1.1.0
	"13f452b0e337a3ed5d9c78f8d326d3bb4dadae56": counterAdd,
	"810b44cbb5972f27767882f38553b79fd73440aa": earlySliding,
	"9d52ca1acde733f085373a53988bf319e433b732": earlyBucket.with("time_field", "refilled_at"),

	// @upstash/lock 0.2
	"59bc3e108ef7f99b02996a98489960c0edcc9945": {access: Remove, keys: 1, args: []string{"token"}, lua: "lock_release"},
	"459cfa2e6c93bad7aa427b850f346bf836b2002d": {access: Remove, keys: 1, args: []string{"token", "seconds"}, lua: "lock_extend"},
}

// multiRegionScripts are known only so that their refusal can name MultiRegionRatelimit.
var multiRegionScripts = []string{
	"78ebfedf530490beacd0218f7f5186c887ee0060", "97c22a0655b2fa71fca200a66bbffc5c4e69ee3f",
	"8f7788c4a9c1632338c19094c0af5847bbd5a011", "cb4fdc2575056df7c6d422764df0de3a08d6753b",
	"8ab8322d0ed5fe5ac8eb08f0c2e4557f1b4816fd", "558c9306b7ec54abb50747fe0b17e5d44bd24868",
	"a8c14f3835aa87bd70e5e2116081b81664abcf5c", "1e7ca8dcd2d600a6d0124a67a57ea225ed62921b",
	"e04b753a75909b7f99aae4c04cf8869a8de02a9e", "e066c8ce3eaca142b0894ad1541e0a58c9924819",
	"aeb4d8f381e8dafc8e69041baae1324d254ded44", "87828c1088f6a8d1f512a434ea330189982a1c0a",
}
