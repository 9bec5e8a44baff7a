openapi: 3.0.3
info:
  title: duepost
  version: "2"
  description: |
    Scheduled HTTP delivery. `/v2` speaks the QStash and Upstash Workflow protocols, `/redis` and `/cache` the Upstash
    Redis REST protocol, and `/kafka` the Upstash Kafka REST protocol; `/v1` and the `Duepost-*` headers are duepost's own.

    - Each operation names the token scope that it needs in `x-scope`. Only ADMIN_TOKEN has `admin`, and a server without
      that setting has no routes under `/v1/admin`.
    - A path parameter marked `x-slashes` may hold slashes, unescaped.
    - Routing ignores a trailing slash. An unknown path is a 404 and a wrong method a 405, both as an `Error`.
    - A query parameter or JSON field that an operation does not take is a 400 that names it.
    - `/api/v1` speaks Svix's protocol. Its errors are a `SvixError`, and a wrong or unknown value there is a 422. It also
      takes a customer's portal token, which reaches only that customer.
    - A duration is written like `30s` or `1h30m`, in the units ms, s, m, h and d.
servers:
  - url: /
security:
  - bearer: []
  - query: []

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    query:
      type: apiKey
      in: query
      name: qstash_token
      description: For callers that cannot set a header. When both are given, this one counts.
    redisQuery: {type: apiKey, in: query, name: _token, description: "The same, on /redis and /cache."}
    basic: {type: http, scheme: basic, description: "On /kafka: the app as user name, and the token as password."}

  parameters:
    Destination:
      name: destination
      in: path
      required: true
      x-slashes: true
      description: An http or https URL, with its own query if it has one, or the name of a URL group.
      schema: {type: string}
    Id: {name: id, in: path, required: true, schema: {type: string}}
    Queue: {name: queue, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    Group: {name: group, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    ConsumerGroup: {name: group, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    Instance: {name: instance, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    FlowKey: {name: key, in: path, required: true, x-slashes: true, schema: {$ref: "#/components/schemas/Key"}}
    Event: {name: event, in: path, required: true, x-slashes: true, schema: {$ref: "#/components/schemas/Key"}}

  requestBodies:
    Payload:
      description: What the destination is sent, byte for byte and with the same Content-Type, Content-Encoding and Content-Language.
      content: {"*/*": {schema: {type: string, format: binary}}}
    Selection:
      description: The query parameters, for callers that would rather send them as JSON. The two are merged.
      content: {application/json: {schema: {type: object}, example: {label: [billing]}}}
    Partitions:
      content:
        application/json:
          schema:
            oneOf:
              - $ref: "#/components/schemas/Partition"
              - {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Partition"}}

  schemas:
    Name: {type: string, maxLength: 256, pattern: "^[A-Za-z0-9._-]+$"}
    Key: {type: string, description: At most 1024 bytes.}
    Duration: {type: string, example: 1h30m}
    Time: {type: integer, format: int64, description: Unix milliseconds.}
    Count: {type: integer, minimum: 0}
    Limit: {type: integer, minimum: 1, maximum: 1000000000}
    Retries: {type: integer, minimum: 0, maximum: 100}
    Method: {type: string, enum: [GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS]}
    Base64: {type: string, format: byte}
    Strings: {type: array, items: {type: string}}
    Headers: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
    AuditEntry:
      type: object
      additionalProperties: false
      required: [time, app, token, tokenId, action, target, ip, via]
      properties:
        id: {type: string, description: Absent while its repeats are still being counted.}
        time: {$ref: "#/components/schemas/Time"}
        app: {type: string}
        token: {type: string, description: "The token's name or, for a command that opens the store, the user who ran it."}
        tokenId: {type: string}
        action: {type: string, example: schedule.delete}
        target: {type: string, maxLength: 300, description: "An id or a name, or a bulk call's filter."}
        ip: {type: string}
        via: {type: string, enum: [api, console, command]}
        count: {type: integer, minimum: 0, description: How many things a bulk call affected.}
        unconfirmed: {type: boolean, description: "The call failed, and may have taken effect."}
        repeats: {type: integer, minimum: 1, description: How many calls the entry stands for. Its target is the first one's.}
        until: {$ref: "#/components/schemas/Time"}
    Cursor:
      type: string
      minLength: 1
      description: Present while there may be more, even after a short or empty page. Pass it back to go on.
    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {type: string, minLength: 1, description: "The cause, in words."}

    Receipt:
      type: object
      additionalProperties: false
      required: [messageId]
      properties: &receipt
        messageId: {type: string}
        deduplicated: {type: boolean, description: "Nothing was stored, and the id is the earlier message's."}
    EndpointReceipt:
      type: object
      additionalProperties: false
      required: [messageId, url]
      properties:
        <<: *receipt
        url: {type: string}
    Published:
      description: One receipt for a URL; for a URL group, one for each endpoint.
      oneOf:
        - $ref: "#/components/schemas/Receipt"
        - {type: array, minItems: 1, items: {$ref: "#/components/schemas/EndpointReceipt"}}
    BatchItem:
      type: object
      required: [destination]
      properties:
        destination: {type: string, description: "A URL, or the name of a URL group."}
        headers: {type: object, additionalProperties: {type: string}, description: "Content-Type, Content-Encoding, Content-Language and any publish options."}
        body: {type: string}
        queue: {$ref: "#/components/schemas/Name"}

    Log:
      description: One step in the life of a message. A redacted value reads `REDACTED:` and a keyed hash, and a URL's password reads `REDACTED`.
      type: object
      additionalProperties: false
      required: [time, messageId, state, url, method, timeout, maxRetries]
      properties:
        <<: &options
          method: {$ref: "#/components/schemas/Method"}
          header: {$ref: "#/components/schemas/Headers"}
          retryDelayExpression: {type: string}
          callback: {type: string}
          failureCallback: {type: string}
          queueName: {type: string}
          pullQueue: {type: string, description: The pull queue that it was pushed to. Its `url` is then empty.}
          label: {type: string, description: The first of `labels`.}
          labels: {$ref: "#/components/schemas/Strings"}
          flowControlKey: {type: string}
          parallelism: {$ref: "#/components/schemas/Limit"}
          rate: {$ref: "#/components/schemas/Limit"}
          period: {type: integer, description: "Seconds, rounded up."}
          callerIP: {type: string, description: The publisher's address.}
          callerIp: {type: string, description: Same as `callerIP`.}
        time: {$ref: "#/components/schemas/Time"}
        messageId: {type: string}
        state: {type: string, enum: [CREATED, ACTIVE, DELIVERED, ERROR, RETRY, FAILED, CANCEL_REQUESTED, CANCELED]}
        url: {type: string}
        body: {$ref: "#/components/schemas/Base64"}
        timeout: {type: integer, description: Milliseconds that an attempt may take.}
        maxRetries: {$ref: "#/components/schemas/Retries"}
        retryDelayExpr: {type: string, description: Same as `retryDelayExpression`.}
        callbackHeaders: {$ref: "#/components/schemas/Headers"}
        failureCallbackHeaders: {$ref: "#/components/schemas/Headers"}
        topicName: {type: string}
        endpointName: {type: string}
        scheduleId: {type: string}
        sourceName: &sourceName {type: string, description: The source that received the event.}
        eventType: &sourceEventType {type: string, description: "That event's type, if it has one."}
        nextDeliveryTime: {$ref: "#/components/schemas/Time"}
        erased: {type: boolean, description: The message's content was erased.}
        error: {type: string, description: Why the attempt failed.}
        redirectedTo: &redirectedTo {type: string, description: "The last URL that a redirect led the attempt to, with its password masked."}
        responseStatus: {type: integer}
        responseBody: {$ref: "#/components/schemas/Base64"}
        responseHeader: {$ref: "#/components/schemas/Headers"}
        responseHeaders: {$ref: "#/components/schemas/Headers"}
    Message:
      description: A body that is valid UTF-8 is in `body`, and any other in `bodyBase64`.
      type: object
      additionalProperties: false
      required: [messageId, url, method, maxRetries, notBefore, createdAt]
      properties: &message
        <<: &content
          <<: *options
          body: {type: string}
          bodyBase64: {$ref: "#/components/schemas/Base64"}
          callbackHeader: {$ref: "#/components/schemas/Headers"}
          failureCallbackHeader: {$ref: "#/components/schemas/Headers"}
        messageId: {type: string}
        url: {type: string}
        maxRetries: {$ref: "#/components/schemas/Retries"}
        notBefore: {$ref: "#/components/schemas/Time"}
        createdAt: {$ref: "#/components/schemas/Time"}
        scheduleId: {type: string}
        sourceName: *sourceName
        eventType: *sourceEventType
        topicName: {type: string}
        urlGroup: {type: string, description: Same as `topicName`.}
        endpointName: {type: string}
    DeadLetter:
      description: A message that failed for good, with the outcome of its last attempt.
      type: object
      additionalProperties: false
      required: [dlqId, messageId, url, method, maxRetries, notBefore, createdAt, responseStatus]
      properties: &deadLetter
        <<: *message
        dlqId: {type: string}
        responseStatus: {type: integer, description: 0 if no response came.}
        responseHeader: {$ref: "#/components/schemas/Headers"}
        responseBody: {type: string}
        responseBodyBase64: {$ref: "#/components/schemas/Base64"}
        redirectedTo: *redirectedTo
        error: {type: string, description: Why the attempt failed.}
    Schedule:
      type: object
      additionalProperties: false
      required: [scheduleId, cron, destination, method, createdAt, retries, isPaused]
      properties:
        <<: *content
        scheduleId: {type: string}
        cron: {type: string}
        destination: {type: string, description: "A URL, or the name of a URL group."}
        createdAt: {$ref: "#/components/schemas/Time"}
        retries: {$ref: "#/components/schemas/Retries"}
        isPaused: {type: boolean}
        delay: {type: integer, description: "Seconds, rounded up."}
        timeout: {type: integer, description: "Seconds, rounded up."}
        lastScheduleTime: {$ref: "#/components/schemas/Time"}
        nextScheduleTime: {$ref: "#/components/schemas/Time"}
        lastScheduleStates:
          description: How the last tick's messages stand, by message id.
          type: object
          additionalProperties: {type: string, enum: [IN_PROGRESS, SUCCESS, FAIL]}
        skipIfRunning: {type: boolean}
        error: {type: string, description: Why the last tick published nothing.}
        cronWarning: {type: string, description: "Why the stored expression may not run when it was meant to, and what to write in its place."}
    Queue:
      type: object
      additionalProperties: false
      required: [name, parallelism, createdAt, updatedAt, lag, paused]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        parallelism: {$ref: "#/components/schemas/Limit"}
        createdAt: {$ref: "#/components/schemas/Time"}
        updatedAt: {$ref: "#/components/schemas/Time"}
        lag: {type: integer, minimum: 0, description: Messages that have not ended.}
        paused: {type: boolean}
    Flow:
      type: object
      additionalProperties: false
      required: [flowControlKey, waitListSize, parallelismMax, parallelismCount, rateMax, rateCount, ratePeriod,
        ratePeriodStart, isPaused, isPinnedParallelism, isPinnedRate]
      properties:
        flowControlKey: {type: string}
        waitListSize: {type: integer, minimum: 0, description: Messages that are due and held back by this key.}
        parallelismMax: {type: integer, minimum: 0, description: 0 for no limit.}
        parallelismCount: {type: integer, minimum: 0, description: Requests open now.}
        rateMax: {type: integer, minimum: 0, description: 0 for no limit.}
        rateCount: {type: integer, minimum: 0, description: Requests started in this period.}
        ratePeriod: {type: integer, minimum: 0, description: "Seconds, rounded up."}
        ratePeriodStart: {type: integer, format: int64, description: "Unix seconds, or 0 if no period is running."}
        isPaused: {type: boolean}
        isPinnedParallelism: {type: boolean}
        isPinnedRate: {type: boolean}
    Endpoint:
      type: object
      additionalProperties: false
      required: [url]
      properties: &endpoint
        url: {type: string}
        name: {$ref: "#/components/schemas/Key"}
    Group:
      description: A URL group. `headers` holds its default publish options.
      type: object
      additionalProperties: false
      required: [name, createdAt, updatedAt, endpoints]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        createdAt: {$ref: "#/components/schemas/Time"}
        updatedAt: {$ref: "#/components/schemas/Time"}
        endpoints: {type: array, items: {$ref: "#/components/schemas/Endpoint"}}
        headers: {$ref: "#/components/schemas/Headers"}

    Run:
      description: An ended run's id can be used again, so its creation time is part of its name.
      type: object
      additionalProperties: false
      required: [workflowRunId, workflowCreatedAt]
      properties: &run
        workflowRunId: {$ref: "#/components/schemas/Key"}
        workflowCreatedAt: {$ref: "#/components/schemas/Time"}
        deduplicated: {type: boolean, description: "A live run has this id, so nothing was started."}
    Waiter:
      type: object
      additionalProperties: false
      required: [url, headers, deadline, timeoutUrl, timeoutHeaders]
      properties:
        url: {type: string, description: The workflow's.}
        headers: {$ref: "#/components/schemas/Headers"}
        deadline: {type: integer, format: int64, description: Unix seconds.}
        timeoutUrl: {type: string, description: Same as `url`.}
        timeoutHeaders: {$ref: "#/components/schemas/Headers"}
    Notified:
      type: object
      additionalProperties: false
      required: [workflowRunId, workflowCreatedAt, waiter, messageId, error]
      properties:
        <<: *run
        waiter: {$ref: "#/components/schemas/Waiter"}
        messageId: {type: string}
        error: {type: string}
    HistoryEntry:
      type: object
      additionalProperties: false
      required: [messageId, body, callType]
      properties:
        messageId: {type: string}
        body: {type: string, description: "Base64 of a step's JSON or, in the first entry, of the payload."}
        callType: {type: string, enum: [step]}
    FailedRun:
      description: A run's dead letter. Its body is the trigger's payload.
      type: object
      additionalProperties: false
      required: [dlqId, messageId, workflowRunId, workflowCreatedAt, workflowUrl, responseStatus]
      properties:
        <<: [*deadLetter, *run]
        workflowUrl: {type: string}
        failureFunctionState: {type: string, description: The `state` of `failureCallbackInfo`.}
        failureCallbackInfo:
          type: object
          additionalProperties: false
          required: [state]
          properties: &callbackInfo
            state: {type: string, enum: [CALLBACK_INPROGRESS, CALLBACK_SUCCESS, CALLBACK_FAIL, CALLBACK_CANCELED]}
            responseStatus: {type: integer}
            responseBody: {type: string}
            responseHeaders: {$ref: "#/components/schemas/Headers"}
    RunLog:
      type: object
      additionalProperties: false
      required: [workflowRunId, workflowUrl, workflowState, workflowRunCreatedAt, steps]
      properties:
        <<: &loggedRun
          workflowRunId: {type: string}
          workflowUrl: {type: string}
          workflowRunCreatedAt: {$ref: "#/components/schemas/Time"}
        workflowState: {type: string, enum: [RUN_STARTED, RUN_SUCCESS, RUN_FAILED, RUN_CANCELED]}
        workflowRunCompletedAt: {$ref: "#/components/schemas/Time"}
        workflowRunResponse: {type: string}
        workflowRunCallerIp: {type: string}
        label: {type: string, description: The first of `labels`.}
        labels: {$ref: "#/components/schemas/Strings"}
        flowControlKey: {type: string}
        dlqId: {type: string}
        invoker: {type: object, additionalProperties: false, properties: *loggedRun}
        failureFunction:
          type: object
          additionalProperties: false
          required: [state, messageId, url]
          properties:
            <<: *callbackInfo
            messageId: {type: string}
            url: {type: string}
            dlqId: {type: string}
            failStatus: {type: integer}
            failHeaders: {$ref: "#/components/schemas/Headers"}
            failResponse: {type: string}
            errors: &failedAttempts
              type: array
              items:
                type: object
                additionalProperties: false
                required: [error, status, body, time]
                properties:
                  error: {type: string}
                  status: {type: integer, description: 0 if no response came.}
                  body: {type: string}
                  headers: {$ref: "#/components/schemas/Headers"}
                  time: {$ref: "#/components/schemas/Time"}
        steps:
          description: The first group is the trigger. A last one of type `next` holds the pending or failed deliveries.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [type, steps]
            properties:
              type: {type: string, enum: [sequential, parallel, next]}
              steps: {type: array, minItems: 1, items: {$ref: "#/components/schemas/StepLog"}}
    StepLog:
      type: object
      additionalProperties: false
      required: [messageId, state, retries]
      properties:
        messageId: {type: string}
        state: {type: string, enum: [STEP_PROGRESS, STEP_SUCCESS, STEP_RETRY, STEP_FAILED, STEP_CANCELED]}
        retries: {$ref: "#/components/schemas/Retries"}
        retryDelay: {type: string}
        errors: *failedAttempts
        stepId: {type: integer, minimum: 1}
        stepName: {type: string}
        stepType: {type: string}
        callType: {type: string, enum: [step]}
        out: {type: string}
        concurrent: {type: integer, minimum: 1, description: How many steps its group has.}
        createdAt: {$ref: "#/components/schemas/Time"}
        headers: {$ref: "#/components/schemas/Headers"}
        sleepFor: {type: integer, format: int64, description: Milliseconds.}
        sleepUntil: {$ref: "#/components/schemas/Time"}
        callUrl: {type: string}
        callMethod: {$ref: "#/components/schemas/Method"}
        callHeaders: {$ref: "#/components/schemas/Headers"}
        callBody: {type: string}
        callResponseStatus: {type: integer}
        callResponseHeaders: {$ref: "#/components/schemas/Headers"}
        callResponseBody: {type: string}
        waitEventId: {type: string}
        waitTimeout: {type: boolean}
        waitTimeoutDuration: {$ref: "#/components/schemas/Duration"}
        waitTimeoutDeadline: {$ref: "#/components/schemas/Time"}
        invokedWorkflowRunId: {type: string}
        invokedWorkflowUrl: {type: string}
        invokedWorkflowCreatedAt: {$ref: "#/components/schemas/Time"}
        invokedWorkflowRunBody: {type: string}
        invokedWorkflowRunHeaders: {$ref: "#/components/schemas/Headers"}

    Command:
      description: A Redis command on the allow-list, and then its arguments.
      type: array
      minItems: 1
      maxItems: 4000
      items: {nullable: true, description: "A string, number or boolean. Null is read as the text `null`."}
      example: [SET, greeting, hello, EX, 60]
    Result:
      type: object
      additionalProperties: false
      required: [result]
      properties:
        result: {nullable: true, description: "Redis's reply: null, a string, an integer or an array of these."}
    Allowance:
      type: object
      additionalProperties: false
      required: [success, limit, remaining, reset]
      properties:
        success: {type: boolean, description: "Whether the cost fitted. If not, nothing was spent."}
        limit: {$ref: "#/components/schemas/Limit"}
        remaining: {$ref: "#/components/schemas/Count"}
        reset: {type: integer, format: int64, description: "When the window ends or the bucket next refills, in Unix milliseconds."}
    Acquired:
      type: object
      additionalProperties: false
      required: [acquired]
      properties:
        acquired: {type: boolean}
        token: {type: string, description: Extends and releases the lock.}
        fence: {type: integer, format: int64, description: Higher than that of any earlier holder.}
    Extended: {type: object, additionalProperties: false, required: [extended], properties: {extended: {type: boolean}}}
    Released: {type: object, additionalProperties: false, required: [released], properties: {released: {type: boolean}}}
    Stored: {type: object, additionalProperties: false, required: [stored], properties: {stored: {type: boolean}}}
    Cached:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status:
          type: string
          enum: [hit, stale, compute, pending]
          description: |
            - `hit`: the value is fresh.
            - `stale`: it is past its time, and another caller is computing the next.
            - `compute`: compute it, and store it with the token.
            - `pending`: the wait ran out while another caller was computing it.
        value: {nullable: true, description: "Any JSON. With `compute`, the stale value if there is one."}
        token: {type: string}

    Push:
      type: object
      required: [body]
      properties:
        body: {type: string}
        delay: {type: string, description: "A duration before it can be received, up to ten years."}
        deduplicationId: {type: string, description: A repeat of this id in this queue within 10m is dropped.}
        retries: {type: integer, minimum: 0, maximum: 100, default: 3, description: Deliveries after the first.}
    Received:
      type: object
      additionalProperties: false
      required: [messageId, receipt, body, retried, createdAt]
      properties:
        messageId: {type: string}
        receipt: {type: string, description: "Acknowledges, extends or hands back this delivery, and no later one."}
        body: {type: string}
        retried: {$ref: "#/components/schemas/Count"}
        createdAt: {$ref: "#/components/schemas/Time"}
    PullQueue:
      type: object
      additionalProperties: false
      required: [name, depth, inFlight, delayed, oldestAge]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        depth: {type: integer, minimum: 0, description: Messages that can be received now.}
        inFlight: {type: integer, minimum: 0, description: Messages that a consumer holds.}
        delayed: {type: integer, minimum: 0, description: Messages that are not yet due.}
        oldestAge: {type: integer, format: int64, minimum: 0, description: "Of the oldest unacknowledged message, in milliseconds."}

    Partition:
      type: object
      required: [topic]
      properties: &partition
        topic: {$ref: "#/components/schemas/Name"}
        partition: {type: integer, enum: [0], description: A topic has one partition.}
    Position:
      type: object
      additionalProperties: false
      required: [topic, offset]
      properties: &position
        <<: *partition
        offset: {type: integer, format: int64, minimum: 0}
    NewRecord:
      description: Its key, value and headers may have 1 MiB together.
      type: object
      required: [topic, value]
      properties: &record
        <<: *partition
        key: {type: string}
        value: {type: string}
        timestamp: {$ref: "#/components/schemas/Time"}
        headers:
          type: array
          maxItems: 100
          items: {type: object, additionalProperties: false, required: [key, value], properties: {key: {type: string}, value: {type: string}}}
    RecordReceipt:
      type: object
      additionalProperties: false
      required: [topic, partition, offset, timestamp]
      properties:
        <<: *position
        timestamp: {$ref: "#/components/schemas/Time"}
    Record:
      type: object
      additionalProperties: false
      required: [topic, partition, offset, timestamp, key, value, headers]
      properties: {<<: [*position, *record]}
    ConsumerGroup:
      type: object
      additionalProperties: false
      required: [name, instances]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        instances: {type: array, items: {$ref: "#/components/schemas/Instance"}}
    Instance:
      type: object
      additionalProperties: false
      required: [name, topics]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        topics:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [topic, partitions]
            properties:
              topic: {$ref: "#/components/schemas/Name"}
              partitions: {type: array, items: {type: integer, enum: [0]}}
    KafkaError:
      type: object
      additionalProperties: false
      required: [error, status]
      properties:
        error: {type: string, minLength: 1, description: "The cause, in words."}
        status: {type: integer, description: The response's status again.}
    AppName: {type: string, pattern: "^[A-Za-z0-9._-]{1,64}$"}
    QuotaChanges:
      description: A quota that is left out stays as it is, and one that is null or 0 is removed. Null removes them all.
      type: object
      nullable: true
      additionalProperties: false
      properties:
        messagesPerSecond: {type: integer, minimum: 0, nullable: true}
        storeBytes:
          nullable: true
          oneOf: [{type: integer, format: int64, minimum: 0}, {type: string, example: 64MiB}]
        vectorBytes:
          description: An app without it may hold 1 GiB of vectors.
          nullable: true
          oneOf: [{type: integer, format: int64, minimum: 0}, {type: string, example: 4GiB}]
    App:
      type: object
      additionalProperties: false
      required: [name, state, fromEnvironment, quotas]
      properties:
        name: {$ref: "#/components/schemas/AppName"}
        state: {type: string, enum: [active, suspended, deleting]}
        createdAt: {$ref: "#/components/schemas/Time"}
        fromEnvironment: {type: boolean, description: HTTP_TOKENS names it.}
        quotas:
          description: Those that it has.
          type: object
          additionalProperties: false
          properties:
            messagesPerSecond: {type: integer, minimum: 1}
            storeBytes: {type: integer, format: int64, minimum: 1}
            vectorBytes: {type: integer, format: int64, minimum: 1}
        usage:
          description: What it sends and holds. Left out while that cannot be read.
          type: object
          additionalProperties: false
          required: [messagesPerSecond, storeBytes, bytes, waiting, deadLetters]
          properties:
            messagesPerSecond: {type: number, description: Accepted on average since the start of the previous minute.}
            storeBytes: {type: integer, format: int64, description: "What counts against the quota: all of `bytes` but the history."}
            bytes:
              type: object
              additionalProperties: false
              properties: {pending: &bytesHeld {type: integer, format: int64}, dead: *bytesHeld, topics: *bytesHeld, values: *bytesHeld, config: *bytesHeld, history: *bytesHeld}
            waiting: {$ref: "#/components/schemas/Count"}
            deadLetters: {$ref: "#/components/schemas/Count"}
    Scopes:
      description: Any of publish, read, manage, kv, queues, webhooks and metrics, or else `hook=<URL group>` alone, or else either or both of `commands=<command>+<command>` and `prefix=<start of keys>`, which narrow a token to part of /redis and /cache.
      type: array
      minItems: 1
      items: {type: string}
    Token:
      type: object
      additionalProperties: false
      required: [id, app, name, scopes, fromEnvironment]
      properties: &token
        id: {type: string}
        app: {$ref: "#/components/schemas/AppName"}
        name: {type: string}
        scopes: {$ref: "#/components/schemas/Scopes"}
        createdAt: {$ref: "#/components/schemas/Time"}
        expiresAt: {$ref: "#/components/schemas/Time"}
        lastUsedAt: {$ref: "#/components/schemas/Time"}
        fromEnvironment: {type: boolean, description: It is in HTTP_TOKENS.}

    SvixTime: {type: string, format: date-time}
    SvixStrings: {type: array, nullable: true, items: {type: string}}
    SvixMap: {type: object, additionalProperties: {type: string}}
    SvixUid: {type: string, nullable: true, maxLength: 256, pattern: "^[A-Za-z0-9._-]+$", description: Stands for the id in any path.}
    SvixRate: {type: integer, nullable: true, minimum: 1, maximum: 65535, description: Deliveries a second. 1.x SDKs call it rateLimit.}
    SvixStatus: {type: integer, enum: [0, 1, 2, 3, 4], description: "Success, pending, fail, sending or canceled."}
    SvixStatusClass: {type: integer, enum: [0, 100, 200, 300, 400, 500], description: 0 is for no response.}
    SvixError:
      type: object
      additionalProperties: false
      required: [code, detail]
      properties: {code: {type: string, example: not_found}, detail: {type: string, minLength: 1}}
    SvixMistakes:
      type: object
      additionalProperties: false
      required: [detail]
      properties:
        detail:
          type: array
          minItems: 1
          items:
            type: object
            additionalProperties: false
            required: [loc, msg, type]
            properties: {loc: {type: array, items: {type: string}, example: [body, url]}, msg: {type: string}, type: {type: string}}
    CustomerSettings:
      description: Svix calls a customer an application. Only PATCH may leave out the name.
      type: object
      properties: &customer
        name: {type: string, maxLength: 256}
        uid: &svixUid {$ref: "#/components/schemas/SvixUid"}
        throttleRate: &svixRate {$ref: "#/components/schemas/SvixRate"}
        rateLimit: *svixRate
        metadata: &svixMap {$ref: "#/components/schemas/SvixMap"}
    Customer:
      type: object
      additionalProperties: false
      required: [id, name, metadata, createdAt, updatedAt]
      properties:
        <<: *customer
        id: {type: string, pattern: "^app_[A-Za-z0-9]{27}$"}
        createdAt: &svixTime {$ref: "#/components/schemas/SvixTime"}
        updatedAt: *svixTime
    CustomerEndpointSettings:
      description: Only PATCH may leave out the URL. An operational endpoint has no channels.
      type: object
      properties: &endpointSettings
        url: {type: string, maxLength: 2048}
        uid: *svixUid
        description: {type: string, maxLength: 2000}
        disabled: {type: boolean}
        eventTypes: {type: array, nullable: true, minItems: 1, items: {type: string}, description: "Registered names, or null for all."}
        filterTypes: {type: array, nullable: true, minItems: 1, items: {type: string}, description: What 1.x SDKs call eventTypes.}
        channels: {type: array, nullable: true, minItems: 1, maxItems: 10, items: {type: string}, description: It gets only webhooks that have one of these.}
        throttleRate: *svixRate
        rateLimit: *svixRate
        version: {type: integer, description: A label that 1.x SDKs keep.}
        metadata: *svixMap
    NewCustomerEndpoint:
      type: object
      required: [url]
      properties:
        <<: *endpointSettings
        secret: {type: string, nullable: true, description: "`whsec_` and 24 to 75 bytes in base64. Random if left out."}
        headers: *svixMap
    CustomerEndpoint:
      type: object
      additionalProperties: false
      required: [id, url, description, metadata, createdAt, updatedAt]
      properties: &customerEndpoint
        <<: *endpointSettings
        id: {type: string, pattern: "^ep_[A-Za-z0-9]{27}$"}
        disabledReason: {type: string, description: "Why it is disabled, for people to read. Svix has no such field."}
        createdAt: *svixTime
        updatedAt: *svixTime
    EventTypeSettings:
      description: Only PATCH may leave out the description.
      type: object
      properties: &eventTypeSettings
        description: {type: string, maxLength: 2000}
        schemas: {type: object, nullable: true, description: A JSON Schema of draft 7 for each version. Payloads are not checked against it.}
        archived: {type: boolean}
        deprecated: {type: boolean}
        groupName: {type: string, nullable: true}
        featureFlags: &svixStrings {$ref: "#/components/schemas/SvixStrings"}
        featureFlag: {type: string, nullable: true, description: "One of featureFlags, for 1.x SDKs."}
    NewEventType:
      type: object
      required: [name, description]
      properties: {<<: *eventTypeSettings, name: {$ref: "#/components/schemas/Name"}}
    EventType:
      type: object
      additionalProperties: false
      required: [name, description, deprecated, createdAt, updatedAt]
      properties: {<<: *eventTypeSettings, name: {$ref: "#/components/schemas/Name"}, createdAt: *svixTime, updatedAt: *svixTime}
    NewWebhook:
      description: Svix calls a webhook a message.
      type: object
      required: [eventType, payload]
      properties:
        eventType: {$ref: "#/components/schemas/Name"}
        payload: {type: object, description: "Delivered as it is written, up to 1 MiB."}
        eventId: *svixUid
        channels: *svixStrings
        tags: *svixStrings
        deliverAt: {type: string, format: date-time, nullable: true, description: From 1 minute to 24 hours ahead.}
        payloadRetentionPeriod: {type: integer, nullable: true, minimum: 1, maximum: 90, description: "Days, and no longer than the history is kept."}
        payloadRetentionHours: {type: integer, nullable: true, minimum: 1, maximum: 2160}
        application: {$ref: "#/components/schemas/CustomerSettings"}
        transformationsParams:
          type: object
          nullable: true
          properties:
            rawPayload: {type: string, description: Delivered in place of the payload.}
            headers: {type: object, properties: {content-type: {type: string}}}
    Webhook:
      type: object
      additionalProperties: false
      required: [id, eventType, payload, timestamp]
      properties: &webhook
        id: {type: string, pattern: "^msg_[A-Za-z0-9]{27}$"}
        eventType: {type: string}
        eventId: {type: string}
        payload: {type: object, description: 'Empty without content, `{"expired":true}` once it is gone, and `{"raw":"…"}` if it is no JSON object.'}
        channels: *svixStrings
        tags: *svixStrings
        timestamp: *svixTime
        deliverAt: *svixTime
    WebhookAttempt:
      type: object
      additionalProperties: false
      required: [id, msgId, endpointId, url, response, responseStatusCode, responseDurationMs, status, statusText, triggerType, timestamp]
      properties:
        <<: &svixStatus
          status: {$ref: "#/components/schemas/SvixStatus"}
          statusText: {type: string, enum: [success, pending, fail, sending, canceled]}
        id: {type: string, pattern: "^atmpt_[A-Za-z0-9]{27}$"}
        msgId: {type: string}
        endpointId: {type: string}
        url: {type: string}
        response: {type: string, description: "Its first 20,000 bytes, in base64 unless they are UTF-8. With no response, the reason."}
        responseStatusCode: {type: integer}
        responseDurationMs: {type: integer}
        triggerType: {type: integer, enum: [0, 1], description: Scheduled or manual.}
        timestamp: *svixTime
        msg: {$ref: "#/components/schemas/Webhook"}
    WebhookWithStatus:
      type: object
      additionalProperties: false
      required: [id, eventType, payload, timestamp, status, statusText]
      properties: {<<: [*webhook, *svixStatus], nextAttempt: *svixTime}
    EndpointWithStatus:
      type: object
      additionalProperties: false
      required: [id, url, description, createdAt, updatedAt, status, statusText]
      properties: {<<: [*customerEndpoint, *svixStatus], nextAttempt: *svixTime}
    BackgroundTask:
      type: object
      additionalProperties: false
      required: [id, status, task, updatedAt, data]
      properties:
        id: {type: string, pattern: "^qtask_[A-Za-z0-9]{27}$"}
        status: &taskStatus {type: string, enum: [running, finished, failed]}
        task: &taskKind {type: string, enum: [endpoint.recover, endpoint.replay, endpoint.bulk-replay, application.purge_content]}
        updatedAt: *svixTime
        data: {type: object, example: {messagesSent: 12}}

  responses:
    App:
      description: The app.
      content: {application/json: {schema: {$ref: "#/components/schemas/App"}}}
    Done:
      description: Done.
      content: {application/json: {schema: {type: object, additionalProperties: false}}}
    Cancelled:
      description: How many were cancelled.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [cancelled]
            properties: {cancelled: {$ref: "#/components/schemas/Count"}}
    Keys:
      description: The keys that verify a delivery's Upstash-Signature.
      headers: &uncached
        Cache-Control: {required: true, schema: {type: string, enum: [no-store]}}
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [current, next]
            properties: {current: {type: string}, next: {type: string}}
    Settled:
      description: What became of the receipts.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [done, stale]
            properties:
              done: {$ref: "#/components/schemas/Count"}
              stale: {type: array, items: {type: string}, description: "Those that no longer held their messages, and changed nothing."}
    Records:
      description: Each topic's records in order, or none if the timeout ran out.
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Record"}}}}
    Positions:
      description: The offsets.
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Position"}}}}
    KafkaDone:
      description: Done.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [result, status]
            properties: {result: {type: string, enum: [Success]}, status: {type: integer, enum: [200]}}
    Invalid:
      description: Something in the request is wrong, and the error says what.
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized: {description: The token is missing or unknown., content: *error}
    Forbidden: {description: The token may not do this., content: *error}
    NotFound: {description: Something that the request names does not exist., content: *error}
    Stalled: {description: "The body stalled for 10 seconds, or took over 5 minutes.", content: *error}
    AtLimit:
      description: There are as many queues, schedules, URL groups, alerts or endpoints as there may be, or a workflow's step is refused for good.
      content: *error
    TooLarge: {description: "The body passes MAX_REQUEST_BYTES, or would store too much after fan-out.", content: *error}
    Encoded: {description: "The body has a Content-Encoding, and is one that duepost must read.", content: *error}
    RateLimited:
      description: The token has passed API_RATE_LIMIT.
      headers: &burst
        Burst-RateLimit-Limit: {required: true, description: Requests a second., schema: {type: integer}}
        Burst-RateLimit-Remaining: {required: true, schema: {type: integer}}
        Burst-RateLimit-Reset: {required: true, description: Unix seconds., schema: {type: integer, format: int64}}
        Retry-After: &retryAfter {required: true, description: Seconds., schema: {type: integer}}
      content: *error
    HeadTooLarge:
      description: The request line and headers pass 128 KiB.
      content: {text/plain: {schema: {type: string}}}
    Internal: {description: A fault in duepost. Its log has the cause., content: *error}
    Unavailable:
      description: The store is full or out of reach, or there is no cache. If out of reach, a write may still have happened.
      headers: {Retry-After: *retryAfter}
      content: *error
    KafkaRefused:
      description: What this status means on the other routes, with the status repeated in the body.
      content: &kafkaError {application/json: {schema: {$ref: "#/components/schemas/KafkaError"}}}
    KafkaRateLimited: {description: The token has passed API_RATE_LIMIT., headers: *burst, content: *kafkaError}
    KafkaUnavailable: {description: The store is full or out of reach., headers: {Retry-After: *retryAfter}, content: *kafkaError}
    OutOfRange: {description: "The topic does not hold the offset, and the error names its oldest or its end.", content: *kafkaError}
    Customer: {description: The customer., content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}}
    CustomerEndpoint: {description: The endpoint., content: {application/json: {schema: {$ref: "#/components/schemas/CustomerEndpoint"}}}}
    EventType: {description: The event type., content: {application/json: {schema: {$ref: "#/components/schemas/EventType"}}}}
    Webhook: {description: The webhook., content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
    WebhookAttempt: {description: The attempt., content: {application/json: {schema: {$ref: "#/components/schemas/WebhookAttempt"}}}}
    BackgroundTask: {description: The task., content: {application/json: {schema: {$ref: "#/components/schemas/BackgroundTask"}}}}
    Customers:
      description: A page.
      content:
        application/json:
          schema:
            <<: &page {type: object, additionalProperties: false, required: [data, iterator, prevIterator, done]}
            properties:
              <<: &paging
                iterator: {type: string, nullable: true, description: Leads to the next page.}
                prevIterator: {type: string, nullable: true, description: Leads to the page before.}
                done: {type: boolean}
              data: {type: array, items: {$ref: "#/components/schemas/Customer"}}
    CustomerEndpoints:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/CustomerEndpoint"}}}}}}
    EventTypes:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/EventType"}}}}}}
    Webhooks:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/Webhook"}}}}}}
    WebhookAttempts:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/WebhookAttempt"}}}}}}
    WebhooksWithStatus:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/WebhookWithStatus"}}}}}}
    EndpointsWithStatus:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/EndpointWithStatus"}}}}}}
    BackgroundTasks:
      description: A page.
      content: {application/json: {schema: {<<: *page, properties: {<<: *paging, data: {type: array, items: {$ref: "#/components/schemas/BackgroundTask"}}}}}}
    EndpointSecret:
      description: The secret that signs deliveries.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [key], properties: {key: {type: string}}}
    EndpointHeaders:
      description: The headers. Those that hold credentials are only named.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [headers, sensitive], properties: {headers: *svixMap, sensitive: {$ref: "#/components/schemas/Strings"}}}
    EndpointStats:
      description: Counts by status. Only deliveries can be pending or sending.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [success, fail, canceled], properties: {success: &svixCount {$ref: "#/components/schemas/Count"}, pending: *svixCount, sending: *svixCount, fail: *svixCount, canceled: *svixCount}}
    PortalLink:
      description: A link to the portal, and the token in it.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [url, token], properties: {url: {type: string}, token: {type: string}}}
    SvixRefused:
      description: What this status means on the other routes, in Svix's shape.
      content: {application/json: {schema: {$ref: "#/components/schemas/SvixError"}}}
    SvixInvalid:
      description: A value is wrong, or is an option that duepost does not obey.
      content: {application/json: {schema: {$ref: "#/components/schemas/SvixMistakes"}}}

# Responses that many operations share, merged in below.
x-responses:
  - &done {"200": {$ref: "#/components/responses/Done"}}
  - &missing {"404": {$ref: "#/components/responses/NotFound"}}
  - &atLimit {"412": {$ref: "#/components/responses/AtLimit"}}
  - &gated
    "400": {$ref: "#/components/responses/Invalid"}
    "401": {$ref: "#/components/responses/Unauthorized"}
    "403": {$ref: "#/components/responses/Forbidden"}
    "429": {$ref: "#/components/responses/RateLimited"}
    "431": {$ref: "#/components/responses/HeadTooLarge"}
    "500": {$ref: "#/components/responses/Internal"}
    "503": {$ref: "#/components/responses/Unavailable"}
  - &gatedWithBody
    <<: *gated
    "408": {$ref: "#/components/responses/Stalled"}
    "413": {$ref: "#/components/responses/TooLarge"}
    "415": {$ref: "#/components/responses/Encoded"}
  - &kafkaGated
    "400": &refused {$ref: "#/components/responses/KafkaRefused"}
    "401": *refused
    "403": *refused
    "429": {$ref: "#/components/responses/KafkaRateLimited"}
    "431": {$ref: "#/components/responses/HeadTooLarge"}
    "500": *refused
    "503": {$ref: "#/components/responses/KafkaUnavailable"}
  - &kafkaGatedWithBody {<<: *kafkaGated, "408": *refused, "413": *refused, "415": *refused}
  - &outOfRange {"416": {$ref: "#/components/responses/OutOfRange"}}
  - &svix
    "400": &svixRefused {$ref: "#/components/responses/SvixRefused"}
    "401": *svixRefused
    "403": *svixRefused
    "404": *svixRefused
    "408": *svixRefused
    "409": *svixRefused
    "413": *svixRefused
    "415": *svixRefused
    "422": {$ref: "#/components/responses/SvixInvalid"}
    "429": *svixRefused
    "431": {$ref: "#/components/responses/HeadTooLarge"}
    "500": *svixRefused
    "503": *svixRefused

# The schemas that many parameters share.
x-values:
  - &text {type: string}
  - &flag {type: boolean, default: false}
  - &name {$ref: "#/components/schemas/Name"}
  - &key {$ref: "#/components/schemas/Key"}
  - &duration {$ref: "#/components/schemas/Duration"}
  - &time {$ref: "#/components/schemas/Time"}
  - &limit {$ref: "#/components/schemas/Limit"}
  - &tries {$ref: "#/components/schemas/Retries"}
  - &verb {$ref: "#/components/schemas/Method"}
  - &strings {$ref: "#/components/schemas/Strings"}

# The parameters of Svix's routes.
x-svix-parameters:
  - &appParam {name: app, in: path, required: true, description: A customer's id or uid., schema: *text}
  - &endpointParam {name: endpoint, in: path, required: true, description: An id or a uid., schema: *text}
  - &msgParam {name: msg, in: path, required: true, description: A webhook's id or eventId., schema: *text}
  - &attemptParam {name: attempt, in: path, required: true, schema: *text}
  - &nameParam {name: name, in: path, required: true, schema: *name}
  - &taskParam {name: task, in: path, required: true, schema: *text}
  - &keyParam {name: Idempotency-Key, in: header, description: "The first 2xx is given again for 12 hours, or 10 minutes if the key starts with `auto_`.", schema: *text}
  - &limitParam {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 250, default: 50}}
  - &iteratorParam {name: iterator, in: query, description: "A page's iterator or prevIterator.", schema: *text}
  - &orderParam {name: order, in: query, schema: {type: string, enum: [ascending, descending]}}
  - &beforeParam {name: before, in: query, schema: *svixTime}
  - &afterParam {name: after, in: query, schema: *svixTime}
  - &sinceParam {name: since, in: query, schema: *svixTime}
  - &untilParam {name: until, in: query, schema: *svixTime}
  - &channelParam {name: channel, in: query, schema: *text}
  - &tagParam {name: tag, in: query, schema: *text}
  - &endpointIdParam {name: endpoint_id, in: query, schema: *text}
  - &eventTypesParam {name: event_types, in: query, description: "Repeated, or joined by commas.", schema: *strings}
  - &withContentParam {name: with_content, in: query, description: "Whether to include payloads and responses.", schema: {type: boolean, default: true}}
  - &withSchemasParam {name: with_content, in: query, description: "Whether to include schemas.", schema: *flag}
  - &statusParam {name: status, in: query, schema: {$ref: "#/components/schemas/SvixStatus"}}
  - &statusCodeClassParam {name: status_code_class, in: query, schema: {$ref: "#/components/schemas/SvixStatusClass"}}
  - &expandedStatusesParam {name: expanded_statuses, in: query, description: "Without it, canceled reads as success.", schema: *flag}
  - &withMsgParam {name: with_msg, in: query, schema: *flag}
  - &includeArchivedParam {name: include_archived, in: query, schema: *flag}
  - &excludeAppsWithNoEndpointsParam {name: exclude_apps_with_no_endpoints, in: query, schema: *flag}
  - &excludeAppsWithSvixPlayEndpointsParam {name: exclude_apps_with_svix_play_endpoints, in: query, schema: *flag}
  - &excludeAppsWithDisabledEndpointsParam {name: exclude_apps_with_disabled_endpoints, in: query, description: "Leaves out those whose endpoints are all disabled.", schema: *flag}
  - &getIfExistsParam {name: get_if_exists, in: query, description: "Answers a taken uid with its customer.", schema: *flag}
  - &expungeParam {name: expunge, in: query, description: "Deletes it for good.", schema: *flag}
  - &taskStatusParam {name: status, in: query, schema: *taskStatus}
  - &taskKindParam {name: task, in: query, schema: *taskKind}

paths:
  /v2/publish/{destination}:
    parameters: [{$ref: "#/components/parameters/Destination"}]
    post: &publish
      operationId: publish
      summary: Publish a message
      description: |
        Each option may also be a query parameter of the same name; a header beats it, and both beat a URL group's defaults.
        A `hook` token may publish only to its own URL group, and the options that it sends are ignored.
        With `Upstash-Workflow-RunId` it starts a workflow run, or submits a step. A step gets a 400 only if its run has
        ended, and a 412 if it can never be accepted.
      tags: [Publishing]
      x-scope: publish or hook
      parameters:
        - &method {name: Upstash-Method, in: header, schema: *verb, description: The delivery's method; POST if unset.}
        - &timeout {name: Upstash-Timeout, in: header, schema: *duration, description: "Time for one attempt, up to 12h; 15m if unset."}
        - &retries {name: Upstash-Retries, in: header, schema: *tries, description: Attempts after the first; 3 if unset.}
        - &retryDelay {name: Upstash-Retry-Delay, in: header, schema: *text, description: "Milliseconds before a retry, as arithmetic on `retried`."}
        - &delay {name: Upstash-Delay, in: header, schema: *duration, description: "Wait before the first attempt, up to ten years."}
        - &notBefore {name: Upstash-Not-Before, in: header, schema: {type: number}, description: Unix seconds of the first attempt.}
        - &forward {name: Upstash-Forward-*, in: header, schema: *text, description: Delivered as the header named in place of the star.}
        - &label {name: Upstash-Label, in: header, schema: *text, description: "Up to 32 labels to filter by, with commas between."}
        - &redact {name: Upstash-Redact-Fields, in: header, schema: *text, description: "What reads hide: a list of `body`, `header` and `header[Name]`."}
        - &flowKey {name: Upstash-Flow-Control-Key, in: header, schema: *key, description: Messages with one key share its limits.}
        - &flowValue {name: Upstash-Flow-Control-Value, in: header, schema: *text, description: "The key's limits, such as `parallelism=2, rate=10, period=1m`."}
        - &callback {name: Upstash-Callback, in: header, schema: *text, description: A URL that is told the outcome of every attempt.}
        - &callbackMethod {name: Upstash-Callback-Method, in: header, schema: *verb}
        - &callbackTimeout {name: Upstash-Callback-Timeout, in: header, schema: *duration}
        - &callbackRetries {name: Upstash-Callback-Retries, in: header, schema: *tries, description: The message's own number if unset.}
        - &callbackRetryDelay {name: Upstash-Callback-Retry-Delay, in: header, schema: *text}
        - &callbackDelay {name: Upstash-Callback-Delay, in: header, schema: *duration}
        - &callbackForward {name: Upstash-Callback-Forward-*, in: header, schema: *text}
        - &failure {name: Upstash-Failure-Callback, in: header, schema: *text, description: A URL that is told if the message fails for good.}
        - &failureMethod {name: Upstash-Failure-Callback-Method, in: header, schema: *verb}
        - &failureTimeout {name: Upstash-Failure-Callback-Timeout, in: header, schema: *duration}
        - &failureRetries {name: Upstash-Failure-Callback-Retries, in: header, schema: *tries, description: The message's own number if unset.}
        - &failureRetryDelay {name: Upstash-Failure-Callback-Retry-Delay, in: header, schema: *text}
        - &failureDelay {name: Upstash-Failure-Callback-Delay, in: header, schema: *duration}
        - &failureForward {name: Upstash-Failure-Callback-Forward-*, in: header, schema: *text}
        - &forwardAll {name: Upstash-Header-Forward, in: header, schema: *flag, description: "Deliver this request's headers, except options and any that holds the token."}
        - {name: Upstash-Deduplication-Id, in: header, schema: *key, description: A repeat of this id within the window is dropped.}
        - {name: Upstash-Content-Based-Deduplication, in: header, schema: *flag, description: Tell repeats by their content.}
        - {name: Duepost-Deduplication-Window, in: header, schema: *duration, description: Up to 90d; 10m if unset.}
        - {name: Duepost-Debounce-Key, in: header, schema: *key, description: Replace the waiting message with this key. Needs a quiet time; excludes a delay.}
        - {name: Duepost-Debounce-Quiet, in: header, schema: *duration, description: Deliver once the key has gone this long without a publish.}
        - {name: Duepost-Debounce-Max-Wait, in: header, schema: *duration, description: "Deliver this long after the first publish, quiet or not."}
        - &runId {name: Upstash-Workflow-RunId, in: header, schema: *key, description: The workflow run to start or add to.}
        - {name: Upstash-Workflow-Init, in: header, schema: *flag, description: "Start the run, with the body as its payload."}
        - {name: Upstash-Workflow-Invoke, in: header, schema: *flag, description: Start it as a child of the run that the body names.}
        - {name: Upstash-Workflow-CallType, in: header, schema: *text, description: "`toCallback` for a step that is a request to the destination."}
        - {name: Upstash-Feature-Set, in: header, schema: *text, description: "What the Workflow SDK supports, such as `LazyFetch`."}
      requestBody: &payload {$ref: "#/components/requestBodies/Payload"}
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200":
          description: Stored.
          content: &published {application/json: {schema: {$ref: "#/components/schemas/Published"}}}
        "202": {description: "Every message was a duplicate, so nothing was stored.", content: *published}
  /v2/enqueue/{queue}/{destination}:
    parameters: [{$ref: "#/components/parameters/Queue"}, {$ref: "#/components/parameters/Destination"}]
    post:
      <<: *publish
      operationId: enqueue
      summary: Publish a message to the back of a queue
      description: Creates a missing queue. A delayed message joins the queue when its delay ends.
      x-scope: publish
  /v2/publish:
    post: &noDestination
      operationId: publishNowhere
      summary: Refuse a request that lacks its destination
      tags: [Publishing]
      x-scope: publish
      responses: *gatedWithBody
  /v2/enqueue/{queue}:
    parameters: [{$ref: "#/components/parameters/Queue"}]
    post: {<<: *noDestination, operationId: enqueueNowhere}
  /v2/batch:
    post:
      operationId: batch
      summary: Publish many messages, all or none
      description: |
        Up to 10,000 after fan-out. An error names the item at fault, counting from 0.
        Items may instead be all workflow triggers, or all steps of one run. A step that is too large gets 412 rather than 413, so that the SDK fails its run.
      tags: [Publishing]
      x-scope: publish
      requestBody: &batch
        required: true
        content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/BatchItem"}}}}
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200":
          description: An answer for each item, in order.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Published"}}}}
  /v1/deduplication/{id}:
    delete:
      operationId: clearDeduplication
      summary: Let a deduplication id be used again
      tags: [Publishing]
      x-scope: manage
      parameters: [{name: id, in: path, required: true, x-slashes: true, schema: *key}]
      responses:
        <<: *gated
        "200":
          description: Whether the id was in use.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [cleared], properties: {cleared: {type: boolean}}}

  /v2/messages:
    delete:
      operationId: cancelMessages
      summary: Cancel messages by id or by filter
      description: |
        A message must match every filter, and any one of a filter's values; with no filter, all are cancelled.
        Values may be repeated or, except for `url`, `path` and `flowControlKey`, joined with commas.
        An unknown or empty filter is a 400. Dates apply to creation.
      tags: [Messages]
      x-scope: manage
      parameters:
        - &messageIds {name: messageIds, in: query, schema: *strings, description: "Replaces the filters; an empty list matches nothing. Up to 10,000, or 1,000 for logs."}
        - &byURL {name: url, in: query, schema: *strings}
        - &byHost {name: host, in: query, schema: *strings, description: "The destination's host, with or without its port."}
        - &byPath {name: path, in: query, schema: *strings, description: The destination's path.}
        - &byGroup {name: topicName, in: query, schema: *strings}
        - &byQueue {name: queueName, in: query, schema: *strings}
        - &byPullQueue {name: pullQueue, in: query, schema: *strings}
        - &bySchedule {name: scheduleId, in: query, schema: *strings}
        - &bySourceName {name: sourceName, in: query, schema: *strings}
        - &byFlow {name: flowControlKey, in: query, schema: *strings}
        - &byLabel {name: label, in: query, schema: *strings}
        - &byCaller {name: callerIp, in: query, schema: *strings}
        - &byCallerAlias {name: callerIP, in: query, schema: *strings, description: Same as `callerIp`.}
        - &from {name: fromDate, in: query, schema: *time, description: Inclusive.}
        - &to {name: toDate, in: query, schema: *time, description: Inclusive.}
        - &api {name: api, in: query, schema: *text, description: "Narrows nothing; refused as the only filter of a bulk change."}
        - {name: count, in: query, schema: {type: integer, minimum: 1}, description: "The most to cancel, in no particular order. Exactly 100 means every match, as does leaving it out."}
        - {name: cursor, in: query, schema: *text, description: Ignored.}
        - {name: async, in: query, schema: {type: boolean, enum: [false]}, description: The reply always waits for the work.}
      requestBody: &selection {$ref: "#/components/requestBodies/Selection"}
      responses: {<<: *gatedWithBody, "202": {$ref: "#/components/responses/Cancelled"}}
  /v2/messages/{id}:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getMessage
      summary: Read a message
      description: It can be read until it is cancelled, or for 10 seconds after it is delivered or fails.
      tags: [Messages]
      x-scope: read
      responses:
        <<: [*gated, *missing]
        "200": {description: The message., content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
    delete:
      operationId: cancelMessage
      summary: Cancel a message
      tags: [Messages]
      x-scope: manage
      responses: {<<: [*gated, *missing], "202": {$ref: "#/components/responses/Cancelled"}}
  /v2/messages/{id}/retry:
    parameters: *id
    post:
      operationId: runMessageNow
      summary: End a message's delay or backoff now
      description: A message in a queue is a 400, and one that is not waiting a 404.
      tags: [Messages]
      x-scope: manage
      responses: {<<: [*done, *gated, *missing]}
  /v1/messages/{id}/reschedule:
    parameters: *id
    post:
      operationId: reschedule
      summary: Move a waiting message to another time, keeping its id
      tags: [Messages]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - {type: object, required: [delay], properties: {delay: *duration}}
                - {type: object, required: [notBefore], properties: {notBefore: *time}}
      responses:
        <<: [*gatedWithBody, *missing]
        "200":
          description: When it is now due.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [messageId, notBefore]
                properties: {messageId: *text, notBefore: *time}
        "409": {description: The message is in flight or has ended., content: *error}

  /v1/messages/{id}/resend:
    parameters: *id
    post:
      operationId: resend
      summary: Publish a copy of a message that was delivered or cancelled
      tags: [Messages]
      x-scope: manage
      responses:
        <<: [*gated, *missing, *atLimit]
        "200":
          description: The copy is stored, and due now.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [messageId]
                properties: {messageId: *text}
        "409": {description: "The message is unfinished, has failed, is part of a workflow run or has lost its content.", content: *error}

  /v1/erase:
    post:
      operationId: erase
      summary: Erase the content of a message, or of all that has a label, for good
      description: Copies, callbacks and workflow runs go too, and what is unfinished is cancelled first. Repeat the call after a failure.
      tags: [Messages]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, description: One of the two., additionalProperties: false, properties: {messageId: *text, label: *text}}
      responses:
        <<: [*gatedWithBody, *missing]
        "200":
          description: How many were erased.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [messages, runs], properties: {messages: {type: integer}, runs: {type: integer}}}
        "409": {description: "Another erasure, an export or an open request is in the way.", content: *error}

  /v1/alerts:
    get:
      operationId: listAlerts
      summary: List the app's alerts, by name
      tags: [Alerts]
      x-scope: read or manage
      responses:
        <<: *gated
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [alerts]
                properties:
                  alerts:
                    type: array
                    items: &alert
                      type: object
                      additionalProperties: false
                      required: [name, to, format, events, createdAt, updatedAt]
                      properties:
                        name: {type: string}
                        to: {type: string, description: A URL is shown with nothing but its host.}
                        format: {type: string, enum: [json, slack, discord, mail]}
                        events:
                          type: array
                          description: Empty for all of them.
                          items: &alertEvent
                            type: string
                            enum: [dead-letters, schedule-failed, run-failed, destination-down, endpoint-disabled, source-refusing, backlog-old, quota-reached, token-expiring]
                        createdAt: {type: integer, format: int64}
                        updatedAt: {type: integer, format: int64}
  /v1/alerts/{alert}:
    parameters: &alertName [{name: alert, in: path, required: true, description: The alert's name., schema: {type: string}}]
    get:
      operationId: getAlert
      summary: Read an alert
      tags: [Alerts]
      x-scope: read or manage
      responses:
        <<: [*gated, *missing]
        "200": &alertReply {description: The alert., content: {application/json: {schema: *alert}}}
    put:
      operationId: putAlert
      summary: Create or replace an alert
      description: A new or changed alert is told what is firing already. An app may have 20 alerts.
      tags: [Alerts]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                to:
                  type: string
                  description: A URL, or `mailto:` and up to 20 addresses. If it is left out, or given as it is shown, the old one is kept.
                  example: "https://hooks.slack.com/services/T0/B0/secret"
                format: {type: string, description: "`json`, `slack`, `discord` or `mail`. By default it is chosen from `to`, or kept with it."}
                events: {type: array, items: {type: string}, description: The events to be told of. By default all of them.}
      responses:
        <<: [*gatedWithBody, *atLimit]
        "200": *alertReply
    delete:
      operationId: deleteAlert
      summary: Delete an alert, if it exists
      tags: [Alerts]
      x-scope: manage
      responses: {<<: [*done, *gated]}
  /v1/alerts/{alert}/test:
    parameters: *alertName
    post:
      operationId: testAlert
      summary: Send a test notice, and wait for the answer
      description: It is tried once. An app may send 10 a minute.
      tags: [Alerts]
      x-scope: manage
      responses:
        <<: [*gated, *missing]
        "429": {description: "The app has sent 10 test notices this minute, or the token has passed API_RATE_LIMIT.", headers: {Retry-After: *retryAfter}, content: *error}
        "200":
          description: How it went, even if it failed.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [delivered]
                properties:
                  delivered: {type: boolean}
                  status: {type: integer, description: "The answer's HTTP status, if there was one."}
                  error: {type: string}
  /v1/troubles:
    get:
      operationId: listTroubles
      summary: List what is firing, whether or not the app has an alert
      tags: [Alerts]
      x-scope: read or manage
      responses:
        <<: *gated
        "200":
          description: All of it, by event and then oldest first.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [troubles]
                properties:
                  troubles:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [event, summary, count, link, since]
                      properties:
                        event: *alertEvent
                        summary: {type: string}
                        count: {type: integer, format: int64}
                        example: {type: string}
                        link: {type: string, description: Its page in the console.}
                        since: {type: integer, format: int64, description: In Unix milliseconds.}
  /v1/apply:
    get:
      operationId: dumpConfiguration
      summary: Describe the app's configuration as a file that can be applied, with REDACTED in place of secrets
      description: Event types are left out unless the token also has the webhooks or the read scope.
      tags: [Schedules]
      x-scope: manage
      responses:
        <<: *gated
        "200":
          description: The file.
          content:
            application/json:
              schema: &declaredFile
                type: object
                description: Its entries have the keys that docs/apply.md lists. Every value in them is a string, numbers and schemas included.
                additionalProperties: false
                properties:
                  name: {type: string}
                  queues: &declaredEntries {type: array, items: {type: object}}
                  groups: *declaredEntries
                  schedules: *declaredEntries
                  sources: *declaredEntries
                  alerts: *declaredEntries
                  eventTypes: *declaredEntries
        "413": {description: The configuration is larger than 64 MiB., content: *error}
    post:
      operationId: applyConfiguration
      summary: Check all of a file, and make the app's configuration what it declares
      description: Changing an event type also needs the webhooks scope. Repeat the call after a failure.
      tags: [Schedules]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                file: *declaredFile
                secrets: {type: array, items: {type: string}, description: "The paths of values that dumps must mask, such as schedules.0.body."}
                dryRun: {type: boolean}
                prune: {type: boolean}
                takeOver: {type: boolean}
      responses:
        <<: *gatedWithBody
        "200":
          description: What was changed, or would be.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [changes, unchanged, prunable]
                properties:
                  changes:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [action, kind, name]
                      properties:
                        action: {type: string, enum: [create, update, adopt, delete]}
                        kind: {type: string}
                        name: {type: string}
                        fields: {type: array, items: {type: string}}
                  unchanged: {type: integer}
                  prunable: {type: integer, description: How many things prune would delete.}
        "400":
          description: The file has mistakes, of which the first 100 are listed. Nothing was changed.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [error]
                properties:
                  error: {type: string}
                  mistakes: {type: array, items: {type: object, required: [path, reason], properties: {path: {type: string}, reason: {type: string}}}}
        "409": {description: Another apply is running., content: *error}

  /v1/credentials:
    get:
      operationId: listCredentials
      summary: List the credentials for destinations, by name and without their secrets
      tags: [Credentials]
      x-scope: read or manage
      responses:
        <<: *gated
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [credentials]
                properties:
                  credentials:
                    type: array
                    items: &credential
                      type: object
                      additionalProperties: false
                      required: [name, origin, headerNames, createdAt, updatedAt]
                      properties:
                        name: {type: string}
                        origin: {type: string, description: In lower case and without a default port.}
                        ca: &certificates
                          type: object
                          additionalProperties: false
                          required: [certificate, subject, expiresAt]
                          properties:
                            certificate: {type: string, description: "Every certificate, in PEM."}
                            subject: {type: string, description: The first certificate's.}
                            expiresAt: {type: integer, format: int64, description: "The first certificate's, in Unix milliseconds."}
                        clientCertificate: *certificates
                        oauth2:
                          type: object
                          additionalProperties: false
                          required: [tokenUrl, clientId]
                          properties: {tokenUrl: {type: string}, clientId: {type: string}, scopes: {type: array, items: {type: string}}}
                        headerNames: {type: array, items: {type: string}}
                        createdAt: {type: integer, format: int64}
                        updatedAt: {type: integer, format: int64}
  /v1/credentials/{credential}:
    parameters: [{name: credential, in: path, required: true, description: The credential's name., schema: {type: string}}]
    get:
      operationId: getCredential
      summary: Read a credential, without its secrets
      tags: [Credentials]
      x-scope: read or manage
      responses:
        <<: [*gated, *missing]
        "200": &credentialReply {description: The credential., content: {application/json: {schema: *credential}}}
    put:
      operationId: putCredential
      summary: Create or replace the credential for an origin
      description: >-
        It applies to the next attempt of the app's messages, callbacks and workflow requests to that origin, and
        never to a customer's endpoint. A part that is left out is removed. A key, a client secret or a header's value
        that is left empty keeps its stored value, unless the origin or the token URL changes. An app may have 200
        credentials of 64 KiB each.
      tags: [Credentials]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [origin]
              properties:
                origin: {type: string, example: "https://billing.example.com:8443"}
                ca: {type: string, description: "The only CAs that the origin's certificate may come from, in PEM."}
                clientCertificate:
                  type: object
                  additionalProperties: false
                  required: [certificate]
                  properties:
                    certificate: {type: string, description: "The chain in PEM, leaf first."}
                    key: {type: string, description: "Its private key in PEM, not encrypted."}
                oauth2:
                  type: object
                  description: A client that gets bearer tokens by the client credentials grant.
                  additionalProperties: false
                  required: [tokenUrl, clientId]
                  properties: {tokenUrl: {type: string}, clientId: {type: string}, clientSecret: {type: string}, scopes: {type: array, items: {type: string}}}
                headers: {type: object, maxProperties: 32, additionalProperties: {type: string}, description: They replace a message's own of the same names.}
      responses:
        <<: [*gatedWithBody, *atLimit]
        "200": *credentialReply
        "409": {description: Another credential has that origin., content: *error}
    delete:
      operationId: deleteCredential
      summary: Delete a credential, if it exists
      tags: [Credentials]
      x-scope: manage
      responses: {<<: [*done, *gated]}

  /v1/vector-indexes:
    get:
      operationId: listVectorIndexes
      summary: List the vector indexes, by name
      tags: [Vectors]
      x-scope: kv or read
      responses:
        <<: *gated
        "200":
          description: Every index.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [indexes]
                properties:
                  indexes:
                    type: array
                    items: &vectorIndex
                      type: object
                      additionalProperties: false
                      required: [name, dimension, similarity, vectorCount, bytes]
                      properties:
                        name: {type: string}
                        dimension: &dimension {type: integer, minimum: 1, maximum: 5376}
                        similarity: &similarity {type: string, enum: [COSINE, EUCLIDEAN, DOT_PRODUCT]}
                        vectorCount: {type: integer, format: int64}
                        bytes: {type: integer, format: int64, description: What it counts against the quota `vectorBytes`.}
  /v1/vector-indexes/{index}:
    parameters: [&indexName {name: index, in: path, required: true, description: The index's name., schema: {type: string}}]
    get:
      operationId: getVectorIndex
      summary: Read a vector index's settings and size
      tags: [Vectors]
      x-scope: kv or read
      responses:
        <<: [*gated, *missing]
        "200": &vectorIndexReply {description: The index., content: {application/json: {schema: *vectorIndex}}}
    put:
      operationId: createVectorIndex
      summary: Create a vector index, unless it exists with these settings
      description: The similarity is COSINE unless one is given. An index's first upsert also creates it, as a cosine index.
      tags: [Vectors]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [dimension], properties: {dimension: *dimension, similarity: *similarity}}
      responses:
        <<: [*gatedWithBody, *atLimit]
        "200": *vectorIndexReply
        "409": {description: The index exists with another dimension or similarity., content: *error}
    delete:
      operationId: deleteVectorIndex
      summary: Delete a vector index with all its vectors, if it exists
      tags: [Vectors]
      x-scope: kv
      responses: {<<: [*done, *gated]}
  /vector/{index}/{call}:
    parameters:
      - *indexName
      - {name: call, in: path, required: true, x-slashes: true, description: "The call's name, and then any namespace.", schema: {type: string}, example: query/films}
    get: &vectorRead
      operationId: getVectorCall
      summary: Make a call of Upstash Vector's REST API that only reads
      tags: [Vectors]
      x-scope: kv or read
      responses:
        <<: *kafkaGatedWithBody
        "200":
          description: The call's result.
          content: {application/json: {schema: {type: object, additionalProperties: false, required: [result], properties: {result: {nullable: true}}}}}
        "404": *refused
        "405": *refused
        "409": *refused
        "412": *refused
        "422": *refused
    post:
      <<: *vectorRead
      operationId: postVectorCall
      summary: Make any call of Upstash Vector's REST API
      description: |
        A call marked * takes a namespace after its name. The flags are `includeVectors`, `includeMetadata` and `includeData`.
        A call that changes something needs the `kv` scope. A wrong dimension gets 422.

        | Call | Body | Result |
        |---|---|---|
        | `upsert`* | `{id, vector, metadata?, data?}`, or a list of them | `"Success"` |
        | `query`* | `{vector, topK?, filter?}` with flags, or a list of them | The hits, best first, or a list of those |
        | `fetch`* | `{ids}` or `{prefix}`, with flags | The items, with null for a missing id |
        | `range`* | `{cursor, limit, prefix?}` with flags | `{nextCursor, vectors}` |
        | `random`* | | `{id, vector}` or null |
        | `update`* | `{id, vector?, metadata?, data?, metadataUpdateMode?}` | `{updated}` |
        | `delete`* | `{ids}`, `{prefix}` or `{filter}` | `{deleted}` |
        | `reset`* | | `"Success"` |
        | `info` | | The counts, size, dimension and similarity |
        | `list-namespaces` | | The names |
        | `delete-namespace`* | | `"Success"` |
        | `rename-namespace` | `{namespace, newNamespace, deleteExisting?}` | `{renamed}` |
        | `resumable-query`* | A query, with `maxIdle` in seconds | `{uuid, scores}` |
        | `resumable-query-next` | `{uuid, additionalK}` | The next hits |
        | `resumable-query-end` | `{uuid}` | `"Success"` |
      parameters: &resetAll [{name: all, in: query, allowEmptyValue: true, description: "Makes `reset` empty every namespace.", schema: {type: string, enum: ["", "true"]}}]
      requestBody: {content: {application/json: {schema: {oneOf: [{type: object}, {type: array, items: {type: object}}]}}}}
    delete:
      <<: *vectorRead
      operationId: deleteVectorCall
      summary: Make the call `delete`, `reset` or `delete-namespace`
      x-scope: kv
      parameters: *resetAll

  /v1/sources:
    get:
      <<: &manageSources {tags: [Sources], x-scope: manage}
      operationId: listSources
      summary: List the sources, by name
      responses:
        <<: *gated
        "200":
          description: Every source.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [sources]
                properties:
                  sources:
                    type: array
                    items: &source
                      type: object
                      additionalProperties: false
                      required: [name, url, provider, routes, secretCount, createdAt, updatedAt]
                      properties: &sourceProperties
                        name: *name
                        url: {type: string, description: Where the provider sends its events. Keep it secret.}
                        provider: {type: string, example: stripe}
                        hmac:
                          type: object
                          description: How the provider `hmac` signs.
                          additionalProperties: false
                          required: [header, algorithm, encoding]
                          properties:
                            header: *text
                            algorithm: {type: string, enum: [sha1, sha256, sha512]}
                            encoding: {type: string, enum: [hex, base64]}
                            prefix: *text
                        routes:
                          type: array
                          maxItems: 50
                          description: Every route that matches an event gets a message.
                          items:
                            type: object
                            additionalProperties: false
                            required: [destination]
                            properties:
                              events: {type: array, maxItems: 500, items: *text, description: "Event types, in which `*` is any text. With none, all match."}
                              when: {type: string, maxLength: 1024, description: "An expression on `body`, `headers` and `query`.", example: body.livemode == true}
                              destination: {type: string, description: "A URL, or the name of a URL group that has endpoints."}
                              headers: {type: object, additionalProperties: *text, description: "Publish options, and `Upstash-Queue-Name`."}
                        rateLimit: {type: integer, minimum: 0, description: "The most events to store in a second. The default is `API_RATE_LIMIT`."}
                        secretCount: {type: integer}
                        hasVerifyToken: {type: boolean}
                        createdAt: *time
                        updatedAt: *time
  /v1/sources/{source}:
    parameters: &sourceInPath [{name: source, in: path, required: true, schema: *name}]
    get:
      <<: *manageSources
      operationId: getSource
      summary: Read a source
      responses:
        <<: [*gated, *missing]
        "200": &oneSource {description: "The source, without its secrets.", content: {application/json: {schema: *source}}}
    put:
      <<: *manageSources
      operationId: putSource
      summary: Create a source, or replace all of it but its URL
      description: |
        A source may be sent back as it was read. Its `url`, `secretCount`, `hasVerifyToken` and times are then
        left as they are, and so is whatever is shown as `REDACTED` in a route that keeps its destination.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [provider]
              properties:
                <<: *sourceProperties
                secrets: {type: array, maxItems: 5, items: *text, description: "Any one may match. Left out, the source keeps its own."}
                verifyToken: {type: string, description: "For Meta's handshake. Left out, the source keeps its own."}
      responses: {<<: [*gatedWithBody, *atLimit], "200": *oneSource}
    delete:
      <<: *manageSources
      operationId: deleteSource
      summary: Delete a source, if it exists. Its messages are still delivered
      responses: {<<: [*done, *gated]}
  /v1/sources/{source}/replace-url:
    parameters: *sourceInPath
    post:
      <<: *manageSources
      operationId: replaceSourceURL
      summary: Give a source a new URL, and end the old one at once
      responses: {<<: [*gated, *missing], "200": *oneSource}
  /v1/sources/{source}/activity:
    parameters: *sourceInPath
    get:
      <<: *manageSources
      operationId: getSourceActivity
      summary: Read a source's counts, and the latest causes of its refusals and of its routes' errors
      responses:
        <<: [*gated, *missing]
        "200":
          description: What the source has seen since it was made.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [stored, duplicates, unmatched, refused, routeErrors, refusals, routeProblems]
                properties:
                  stored: {type: integer}
                  duplicates: {type: integer}
                  unmatched: {type: integer}
                  refused: {type: integer}
                  routeErrors: {type: integer, description: "Times that a route's `when` failed, which made its event a dead letter."}
                  lastEventAt: *time
                  refusals: &sourceProblems
                    type: array
                    maxItems: 20
                    description: Newest first.
                    items:
                      type: object
                      additionalProperties: false
                      required: [cause, count, firstAt, lastAt]
                      properties:
                        cause: *text
                        status: {type: integer, description: What a refused sender was answered.}
                        ip: {type: string, description: The last sender that was refused.}
                        route: {type: integer, description: "The route whose `when` failed, counting from 1."}
                        count: {type: integer}
                        firstAt: *time
                        lastAt: *time
                  routeProblems: *sourceProblems
  /in/{address}:
    parameters: [{name: address, in: path, required: true, schema: *text, description: "The end of a source's `url`."}]
    post: &sourceEvent
      operationId: postSourceEvent
      summary: Take a provider's event, or answer its handshake
      description: The body, headers and query are the provider's own. None of them is a publish option.
      tags: [Sources]
      security: []
      responses:
        <<: [*gatedWithBody, *missing]
        "200": {description: "The event is stored, is a repeat or matches no route. The body is whatever the provider expects."}
        "401": {description: "The signature is missing, wrong or stale.", content: *error}
        "403": {description: A handshake has the wrong token., content: *error}
        "405": {description: The provider does not use this method., content: *error}
        "414": {description: The query is too long to add to a destination., content: *error}
        "429": {description: The source has passed its rate limit., content: *error}
    get: {<<: *sourceEvent, operationId: getSourceEvent}
    put: {<<: *sourceEvent, operationId: putSourceEvent}
    patch: {<<: *sourceEvent, operationId: patchSourceEvent}
    delete: {<<: *sourceEvent, operationId: deleteSourceEvent}
    head: {<<: *sourceEvent, operationId: headSourceEvent, responses: {default: {description: "As for a POST, with no body."}}}
  /v1/portal:
    get:
      operationId: getPortalSettings
      summary: Read the settings of the customers' portal
      tags: [Portal]
      x-scope: webhooks or read
      responses:
        <<: *gated
        "200": &portalSettings
          description: The settings, as they are stored.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [displayName, frameOrigins]
                properties: &portalProperties
                  displayName: {type: string, maxLength: 100, description: It heads every page., example: Acme}
                  frameOrigins:
                    type: array
                    maxItems: 20
                    description: The origins that may frame the portal. With none, nobody may. A host may start with `*.`.
                    items: {type: string, example: "https://app.example.com"}
    put:
      operationId: putPortalSettings
      summary: Replace the settings of the customers' portal
      tags: [Portal]
      x-scope: webhooks
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: *portalProperties}
      responses:
        <<: *gatedWithBody
        "200": *portalSettings

  /v1/backup:
    get:
      operationId: getBackup
      summary: Read how the server's backups are going
      tags: [Logs]
      x-scope: read
      responses:
        <<: *gated
        "200":
          description: The cause of a failure is in the server's log.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [scheduled, overdue]
                properties:
                  scheduled: {type: boolean, description: Whether the server makes backups.}
                  lastGood: {type: integer, description: "When the last good backup began, in Unix milliseconds. Absent if there is none."}
                  failedAt: {type: integer, description: "When the last attempt failed, in Unix milliseconds. Absent if it did not."}
                  overdue: {type: boolean, description: A backup is over an hour late.}

  /v1/history:
    get:
      operationId: getReach
      summary: Read how far back the history reaches
      tags: [Logs]
      x-scope: read
      responses:
        <<: *gated
        "200":
          description: It is answered while the database is down too.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [retention, shortened]
                properties:
                  since: {type: integer, description: "The oldest event that can be read, in Unix milliseconds. Absent if there is none, or while the database is down."}
                  retention: {type: string, description: HISTORY_RETENTION.}
                  shortened: {type: boolean, description: "History reaches less far than that, for lack of room."}
                  dropped:
                    type: object
                    description: Events that had to be dropped before the database had them.
                    additionalProperties: false
                    required: [events, from, to]
                    properties: {events: {type: integer}, from: *time, to: *time}
                  database:
                    type: object
                    description: Absent if there is none.
                    additionalProperties: false
                    required: [up]
                    properties:
                      up: {type: boolean}
                      bytes: {type: integer, description: "The disk that it takes, for all apps."}
                      uncopiedSince: {type: integer, description: "The app's oldest event that it lacks, in Unix milliseconds."}

  /v2/logs:
    get: &logs
      operationId: listLogs
      summary: Read the history of messages
      description: Filters work as they do for cancelling. Dates apply to the entry's own time.
      tags: [Logs]
      x-scope: read
      parameters:
        - &byMessage {name: messageId, in: query, schema: *strings}
        - {name: state, in: query, schema: *strings, description: "A log's state, or IN_PROGRESS for ACTIVE, RETRY and ERROR. CANCELLED is read as CANCELED."}
        - &byBodyText {name: bodyText, in: query, schema: {type: string, minLength: 1, maxLength: 4096}, description: "Text in the first 64 KiB of the body, in any case. What is redacted is never found. A page may be empty and still have a cursor."}
        - {name: count, in: query, schema: {type: integer, minimum: 1, default: 1000}, description: Anything above 1000 counts as 1000.}
        - &cursor {name: cursor, in: query, schema: *text, description: From the previous reply.}
        - &order {name: order, in: query, schema: {type: string, enum: [latestFirst, earliestFirst]}, description: "Latest first if unset, but earliest for a retry."}
        - *messageIds
        - *byURL
        - *byHost
        - *byPath
        - *byGroup
        - *byQueue
        - *byPullQueue
        - *bySchedule
        - *bySourceName
        - *byFlow
        - *byLabel
        - *byCaller
        - *byCallerAlias
        - *from
        - *to
        - *api
      responses:
        <<: *gatedWithBody
        "200":
          description: A page of entries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [logs]
                properties:
                  logs: &entries {type: array, items: {$ref: "#/components/schemas/Log"}}
                  cursor: &next {$ref: "#/components/schemas/Cursor"}
  /v2/events:
    get:
      <<: *logs
      operationId: listEvents
      summary: Alias of /v2/logs, with the list named events
      responses:
        <<: *gatedWithBody
        "200":
          description: A page of entries.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [events], properties: {events: *entries, cursor: *next}}

  /v2/dlq:
    parameters: &deadLetterFilters
      - &dlqIds {name: dlqIds, in: query, schema: *strings, description: "Replaces the filters; an empty list matches nothing. Up to 10,000."}
      - &byStatus {name: responseStatus, in: query, schema: {type: array, items: {type: integer, minimum: 0, maximum: 999}}}
      - *byBodyText
      - {name: count, in: query, schema: {type: integer, minimum: 1, default: 100}, description: Anything above 100 counts as 100.}
      - *cursor
      - *order
      - *byMessage
      - *byURL
      - *byGroup
      - *byQueue
      - *byPullQueue
      - *bySchedule
      - *bySourceName
      - *byFlow
      - *byLabel
      - *byCaller
      - *byCallerAlias
      - *from
      - *to
      - *api
    get:
      operationId: listDeadLetters
      summary: List dead letters
      description: Filters work as they do for cancelling. Dates apply to the time of failure.
      tags: [Dead letters]
      x-scope: read
      parameters: [{name: source, in: query, schema: *text, description: "With `workflow`, this is /v2/workflows/dlq."}]
      responses:
        <<: *gatedWithBody
        "200":
          description: A page of dead letters.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [messages]
                properties:
                  messages: {type: array, items: {oneOf: [$ref: "#/components/schemas/DeadLetter", $ref: "#/components/schemas/FailedRun"]}}
                  cursor: *next
    delete:
      operationId: deleteDeadLetters
      summary: Delete a page of dead letters, by id or by filter
      tags: [Dead letters]
      x-scope: manage
      requestBody: *selection
      responses: &deleted
        <<: *gatedWithBody
        "200":
          description: How many were deleted.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [deleted]
                properties: {deleted: {$ref: "#/components/schemas/Count"}, cursor: *next}
  /v2/dlq/{id}:
    parameters: *id
    get:
      operationId: getDeadLetter
      summary: Read a dead letter
      tags: [Dead letters]
      x-scope: read
      responses:
        <<: [*gated, *missing]
        "200": {description: The dead letter., content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetter"}}}}
    delete:
      operationId: deleteDeadLetter
      summary: Delete a dead letter
      tags: [Dead letters]
      x-scope: manage
      responses: {<<: [*done, *gated, *missing]}
  /v2/dlq/retry/{id}:
    parameters: *id
    post: &retry
      operationId: retryDeadLetter
      summary: Publish a dead letter again, as a new message
      description: Options replace the dead letter's own, except that redaction can only grow. A workflow's run is resumed.
      tags: [Dead letters]
      x-scope: manage
      parameters: [*method, *timeout, *retries, *retryDelay, *delay, *notBefore, *forward, *label, *redact, *flowKey, *flowValue,
        *callback, *callbackMethod, *callbackTimeout, *callbackRetries, *callbackRetryDelay, *callbackDelay, *callbackForward,
        *failure, *failureMethod, *failureTimeout, *failureRetries, *failureRetryDelay, *failureDelay, *failureForward]
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "201": {description: The new message., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        "409": {description: "The message's record was damaged, so there is nothing to send.", content: *error}
  /v2/dlq/retry:
    parameters: *deadLetterFilters
    post:
      <<: *retry
      operationId: retryDeadLetters
      summary: Publish a page of dead letters again, by id or by filter
      requestBody: *selection
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "201":
          description: The new messages.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [responses]
                properties: {responses: {type: array, items: {$ref: "#/components/schemas/Receipt"}}, cursor: *next}

  /v2/queues:
    get:
      operationId: listQueues
      summary: List queues
      tags: [Queues]
      x-scope: read
      responses:
        <<: *gated
        "200": {description: Every queue., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Queue"}}}}}
    post:
      operationId: upsertQueue
      summary: Create or change a queue
      description: A field that is left out keeps its value.
      tags: [Queues]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [queueName]
              properties:
                queueName: *name
                parallelism: {type: integer, minimum: 0, maximum: 1000000000, description: 0 counts as 1.}
                paused: {type: boolean}
      responses: {<<: [*done, *gatedWithBody, *atLimit]}
  /v2/queues/{queue}:
    parameters: &queue [{$ref: "#/components/parameters/Queue"}]
    get:
      operationId: getQueue
      summary: Read a queue
      tags: [Queues]
      x-scope: read
      responses:
        <<: [*gated, *missing]
        "200": {description: The queue., content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
    delete:
      operationId: deleteQueue
      summary: Delete a queue, if it exists, and cancel its messages
      tags: [Queues]
      x-scope: manage
      responses: {<<: [*done, *gated]}
  /v2/queues/{queue}/pause:
    parameters: *queue
    post: &pauseQueue
      operationId: pauseQueue
      summary: Pause a queue
      description: Creates a missing queue.
      tags: [Queues]
      x-scope: manage
      responses: {<<: [*done, *gated, *atLimit]}
  /v2/queues/{queue}/resume:
    parameters: *queue
    post: {<<: *pauseQueue, operationId: resumeQueue, summary: Resume a queue}

  /v2/flowControl:
    get:
      operationId: listFlows
      summary: List flow control keys
      tags: [Flow control]
      x-scope: read
      parameters: [{name: search, in: query, schema: *text, description: Only keys that contain this text.}]
      responses:
        <<: *gated
        "200": {description: The keys., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Flow"}}}}}
  /v2/flowControl/{key}:
    parameters: &flow [{$ref: "#/components/parameters/FlowKey"}]
    get:
      operationId: getFlow
      summary: Read a key's limits and counts
      tags: [Flow control]
      x-scope: read
      responses:
        <<: [*gated, *missing]
        "200": {description: The key., content: {application/json: {schema: {$ref: "#/components/schemas/Flow"}}}}
  /v2/flowControl/{key}/pause:
    parameters: *flow
    post: &flowAction
      operationId: pauseFlow
      summary: Hold back a key's messages
      tags: [Flow control]
      x-scope: manage
      responses: {<<: [*done, *gated, *missing]}
  /v2/flowControl/{key}/resume:
    parameters: *flow
    post: {<<: *flowAction, operationId: resumeFlow, summary: Let a key's messages go again}
  /v2/flowControl/{key}/resetRate:
    parameters: *flow
    post: {<<: *flowAction, operationId: resetFlowRate, summary: End a key's current period}
  /v2/flowControl/{key}/reset:
    parameters: *flow
    post: {<<: *flowAction, operationId: resetFlow, summary: Alias of resetRate}
  /v2/flowControl/{key}/pin:
    parameters: *flow
    post:
      <<: *flowAction
      operationId: pinFlow
      summary: Set one or more limits, and keep messages from changing them
      parameters:
        - {name: parallelism, in: query, schema: *limit}
        - {name: rate, in: query, schema: *limit}
        - {name: period, in: query, schema: *text, description: "A duration or a number of seconds, up to 7d."}
  /v2/flowControl/{key}/unpin:
    parameters: *flow
    post:
      <<: *flowAction
      operationId: unpinFlow
      summary: Let messages set one or both limits again
      parameters: [{name: parallelism, in: query, schema: *flag}, {name: rate, in: query, schema: *flag}]
  /v2/globalParallelism:
    get:
      operationId: getGlobalParallelism
      summary: Count the deliveries in flight
      tags: [Flow control]
      x-scope: read
      responses:
        <<: *gated
        "200":
          description: How many requests this node may have open, and how many the app has open.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [parallelismMax, parallelismCount]
                properties: {parallelismMax: *limit, parallelismCount: {$ref: "#/components/schemas/Count"}}

  /v2/schedules:
    get:
      operationId: listSchedules
      summary: List schedules
      tags: [Schedules]
      x-scope: read
      description: A schedule must match every filter, and any one of a filter's values. The dates are those of its creation.
      parameters:
        - {name: state, in: query, schema: *strings, description: "`active` or `paused`."}
        - {name: count, in: query, schema: {type: integer, minimum: 1}, description: "Asks for a page of this size, which is 100 with a cursor alone. Anything above 1000 counts as 1000."}
        - *cursor
        - *bySchedule
        - *byURL
        - *byHost
        - *byPath
        - *byGroup
        - *byQueue
        - *byFlow
        - *byLabel
        - *byCaller
        - *byCallerAlias
        - *from
        - *to
      responses:
        <<: *gated
        "200":
          description: Every match, ordered by id, or a page of them if `count` or `cursor` is given.
          content:
            application/json:
              schema:
                oneOf:
                  - &schedules {type: array, items: {$ref: "#/components/schemas/Schedule"}}
                  - {type: object, required: [schedules], properties: {schedules: *schedules, cursor: *text}}
    post: {<<: *noDestination, operationId: scheduleNowhere, tags: [Schedules], x-scope: manage}
  /v2/schedules/{target}:
    post: &putSchedule
      operationId: putSchedule
      summary: Create or replace a schedule
      description: Options may be query parameters, as for a publish. Upstash-Not-Before, a deduplication id or a debounce key is a 400.
      tags: [Schedules]
      x-scope: manage
      parameters: [
        {name: target, in: path, required: true, x-slashes: true, schema: *text, description: "A URL, or the name of a URL group."},
        {name: Upstash-Cron, in: header, required: true, schema: *text, description: "A cron expression, in UTC unless it starts with `CRON_TZ=<zone>`."},
        {name: Upstash-Schedule-Id, in: header, schema: *name, description: The schedule to create or replace; a new id if unset.},
        {name: Upstash-Queue-Name, in: header, schema: *name, description: A queue for each tick's messages to join.},
        {name: Duepost-Paused, in: header, schema: *flag, description: "True stores it paused, and false resumes it. Unset, a schedule that is replaced keeps its pause."},
        {name: Duepost-Skip-If-Running, in: header, schema: *flag, description: Skip a tick while the previous run is unfinished.},
        *method, *timeout, *retries, *retryDelay, *delay, *forward, *forwardAll, *label, *redact, *flowKey, *flowValue,
        *callback, *callbackMethod, *callbackTimeout, *callbackRetries, *callbackRetryDelay, *callbackDelay, *callbackForward,
        *failure, *failureMethod, *failureTimeout, *failureRetries, *failureRetryDelay, *failureDelay, *failureForward]
      requestBody: *payload
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200":
          description: Stored.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [scheduleId], properties: {scheduleId: *name}}
    get: &getSchedule
      operationId: getSchedule
      summary: Read a schedule
      tags: [Schedules]
      x-scope: read
      parameters: &scheduleId [{name: target, in: path, required: true, schema: *name, description: The schedule's id.}]
      responses:
        <<: [*gated, *missing]
        "200": {description: The schedule., content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
    delete:
      operationId: deleteSchedule
      summary: Delete a schedule, if it exists
      tags: [Schedules]
      x-scope: manage
      parameters: *scheduleId
      responses: {<<: [*done, *gated]}
  /v2/schedules/{id}/pause:
    parameters: *id
    post: &pauseSchedule
      operationId: pauseSchedule
      summary: Pause a schedule
      tags: [Schedules]
      x-scope: manage
      responses: {<<: [*done, *gated, *missing]}
    patch: {<<: *pauseSchedule, operationId: pauseScheduleByPatch}
  /v2/schedules/{id}/resume:
    parameters: *id
    post: &resumeSchedule {<<: *pauseSchedule, operationId: resumeSchedule, summary: Resume a schedule}
    patch: {<<: *resumeSchedule, operationId: resumeScheduleByPatch}
  /v2/Schedules/{target}:
    description: Alias of /v2/schedules/{target}.
    post: {<<: *putSchedule, operationId: putScheduleAlias}
    get: {<<: *getSchedule, operationId: getScheduleAlias}
  /v2/Schedules/{id}/pause:
    parameters: *id
    post: {<<: *pauseSchedule, operationId: pauseScheduleAlias}
  /v2/Schedules/{id}/resume:
    parameters: *id
    post: {<<: *resumeSchedule, operationId: resumeScheduleAlias}
  /v1/schedules/{id}/run:
    parameters: *id
    post:
      operationId: runSchedule
      summary: Publish a schedule's messages now, leaving its ticks as they are
      tags: [Schedules]
      x-scope: manage
      responses:
        <<: [*gated, *missing, *atLimit]
        "200":
          description: The messages, one for each endpoint of a URL group.
          content:
            application/json:
              schema: {type: object, required: [messageIds], properties: {messageIds: *strings}}
        "409": {description: "The schedule skips ticks while it is running, and its last run is unfinished.", content: *error}
  /v1/cron/preview:
    get:
      operationId: previewCron
      summary: List the next runs of a cron expression
      tags: [Schedules]
      x-scope: read
      parameters:
        - {name: cron, in: query, required: true, schema: *text}
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 5}}
        - {name: after, in: query, schema: *time, description: Now if unset.}
      responses:
        <<: *gated
        "200":
          description: The runs, soonest first.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [runs], properties: {runs: {type: array, items: *time}}}

  /v2/topics:
    get:
      operationId: listGroups
      summary: List URL groups
      tags: [URL groups]
      x-scope: read
      responses:
        <<: *gated
        "200": {description: Every group., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Group"}}}}}
  /v2/topics/{group}:
    parameters: &group [{$ref: "#/components/parameters/Group"}]
    get:
      operationId: getGroup
      summary: Read a URL group
      tags: [URL groups]
      x-scope: read
      responses:
        <<: [*gated, *missing]
        "200": {description: The group., content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}}
    patch:
      operationId: setGroupDefaults
      summary: Replace a URL group's default publish options
      tags: [URL groups]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [headers]
              properties:
                headers:
                  description: Content-Type, Content-Encoding, Content-Language and any publish options. An empty object removes the defaults.
                  type: object
                  additionalProperties: {oneOf: [*text, *strings]}
                create: {type: boolean, default: false, description: "Make the group, with no endpoints, if there is none."}
      responses: &changedGroup {<<: [*done, *gatedWithBody, *missing, *atLimit]}
    delete:
      operationId: deleteGroup
      summary: Delete a URL group
      tags: [URL groups]
      x-scope: manage
      responses: {<<: [*done, *gated, *missing]}
  /v2/topics/{group}/endpoints:
    parameters: *group
    post:
      operationId: addEndpoints
      summary: Add endpoints to a URL group, creating it if need be
      tags: [URL groups]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [endpoints]
              properties:
                endpoints: {type: array, minItems: 1, maxItems: 2000, items: {$ref: "#/components/schemas/Endpoint"}}
      responses: *changedGroup
    delete:
      operationId: removeEndpoints
      summary: Remove endpoints, each by its URL or its name
      description: A group goes with its last endpoint, unless it has default options. It then stays, and refuses publishes.
      tags: [URL groups]
      x-scope: manage
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [endpoints]
              properties:
                endpoints: {type: array, minItems: 1, maxItems: 2000, items: {type: object, minProperties: 1, properties: *endpoint}}
      responses: *changedGroup

  /v2/keys:
    get: &keys
      operationId: getKeys
      summary: Read the JWT signing keys
      tags: [Signing]
      x-scope: manage
      responses: {<<: *gated, "200": {$ref: "#/components/responses/Keys"}}
  /v2/keys/rotate:
    post: {<<: *keys, operationId: rotateKeys, summary: "Make the next key current, and generate another"}
  /v2/rotate:
    post: {<<: *keys, operationId: rotateKeysAlias, summary: Alias of /v2/keys/rotate}
  /v1/old-secret:
    get:
      operationId: getOldSecret
      summary: Read the secret that derives from a URL, to create its endpoint with
      description: A receiver that was given its secret before the last rotation of the webhook keys holds `beforeRotation`.
      tags: [Signing]
      x-scope: manage
      parameters: [{name: url, in: query, required: true, schema: *text}]
      responses:
        <<: *gated
        "200":
          description: The secret.
          headers: *uncached
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [secret, beforeRotation], properties: {secret: *text, beforeRotation: *text}}

  /v2/trigger/{url}:
    post:
      <<: &inWorkflow {tags: [Workflows], x-scope: publish}
      operationId: trigger
      summary: Start a workflow run
      description: The options govern every step, but a delay only the first. The id is made up if unset, and the failure callback is the workflow.
      parameters: [{name: url, in: path, required: true, x-slashes: true, schema: *text, description: The workflow's.},
        *runId, *timeout, *retries, *retryDelay, *delay, *notBefore, *forward, *label, *redact, *flowKey, *flowValue,
        *failure, *failureTimeout, *failureRetries, *failureRetryDelay, *failureDelay, *failureForward]
      requestBody: *payload
      responses:
        <<: [*gatedWithBody, *atLimit]
        "200": &theRun {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
  /v2/batch/trigger:
    post:
      <<: *inWorkflow
      operationId: triggerBatch
      summary: Start up to 1,000 runs, all or none
      requestBody: *batch
      responses:
        <<: [*gatedWithBody, *atLimit]
        "201":
          description: A run for each item, in order.
          content: {application/json: {schema: &runs {type: array, items: {$ref: "#/components/schemas/Run"}}}}
  /v2/wait/{event}:
    parameters: &event [{$ref: "#/components/parameters/Event"}]
    post:
      <<: *inWorkflow
      operationId: waitForEvent
      summary: Submit a step that waits for an event
      parameters: [*runId]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [step]
              properties: {step: {type: object}, timeout: {type: string, default: 7d, description: "A duration, up to ten years."}}
      responses:
        <<: [*gatedWithBody, *atLimit]
        "200": {description: The run is waiting., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
  /v2/notify/{event}:
    parameters: *event
    post:
      <<: *inWorkflow
      operationId: notify
      summary: Wake the runs that wait for an event
      description: An event that nothing waits for is lost. As `{runId}/{event}` it is for one run, and is kept until that run waits for it.
      requestBody: {description: The event's data., content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "201":
          description: The runs that were woken.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Notified"}}}}
  /v2/waiters/{event}:
    parameters: *event
    get:
      <<: &readWorkflows {tags: [Workflows], x-scope: read}
      operationId: listWaiters
      summary: List the runs that wait for an event
      responses:
        <<: *gated
        "200": {description: The waiters., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Waiter"}}}}}
  /v2/workflows/hooks/{app}/{hook}:
    parameters:
      - {name: app, in: path, required: true, schema: *text}
      - {name: hook, in: path, required: true, x-slashes: true, schema: *text, description: "`{runId}/{event}`, as the SDK made it up."}
    post: &workflowHook
      operationId: postWebhook
      summary: Hand this request to the live run that created the webhook, or resumed the one that did
      tags: [Workflows]
      security: []
      responses:
        <<: [*done, *gatedWithBody, *missing]
        "413": {description: The body is too large for a webhook., content: *error}
        "429": {description: The run keeps as many events as it may., content: *error}
    get: {<<: *workflowHook, operationId: getWebhook}
    put: {<<: *workflowHook, operationId: putWebhook}
    patch: {<<: *workflowHook, operationId: patchWebhook}
    delete: {<<: *workflowHook, operationId: deleteWebhook}
    options: {<<: *workflowHook, operationId: optionsWebhook}
    head: {<<: *workflowHook, operationId: headWebhook, responses: {default: {description: "As for a POST, with no body."}}}
  /v2/workflows/runs/{id}:
    parameters: [{name: id, in: path, required: true, x-slashes: true, schema: *key}]
    get:
      <<: *inWorkflow
      operationId: getHistory
      summary: Read a live run's history, unredacted, as the SDK replays it
      responses:
        <<: [*gated, *missing]
        "200": {description: The history., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/HistoryEntry"}}}}}
    delete:
      <<: *inWorkflow
      operationId: endRun
      summary: Cancel or complete a run
      description: Either may be repeated.
      x-scope: publish or manage
      parameters: [{name: cancel, in: query, schema: {type: boolean, default: true}, description: "If false, the run succeeds with the body as its result."}]
      responses: {<<: [*done, *gatedWithBody, *missing, *atLimit]}
  /v2/workflows/runs:
    delete:
      <<: &manageWorkflows {tags: [Workflows], x-scope: manage}
      operationId: cancelRuns
      summary: Cancel runs by id or by filter
      description: Filters work as they do for cancelling messages. One call cancels at most `count` runs, or every match if that is exactly 100 or left out.
      parameters:
        - {name: workflowRunIds, in: query, schema: *strings, description: "An empty list matches nothing. Up to 10,000."}
        - {name: workflowUrlExactMatch, in: query, schema: *flag, description: "If false, `workflowUrl` is a prefix."}
        - &byWorkflow {name: workflowUrl, in: query, schema: *strings}
        - &runCount {name: count, in: query, schema: {type: integer, minimum: 1, default: 100}, description: Anything above 1000 counts as 1000.}
        - *byHost
        - *byPath
        - *byFlow
        - *byLabel
        - *byCaller
        - *from
        - *to
      requestBody: *selection
      responses: {<<: *gatedWithBody, "200": {$ref: "#/components/responses/Cancelled"}}
  /v2/workflows/logs:
    get: &runLogs
      <<: *readWorkflows
      operationId: listRuns
      summary: List runs with their steps, latest first
      description: Dates apply to a run's creation.
      parameters: [
        &byRun {name: workflowRunId, in: query, schema: *strings},
        &byCreation {name: workflowCreatedAt, in: query, schema: {type: array, items: *time}},
        {name: workflowRuns, in: query, schema: *strings, description: Each as `id@createdAt`.},
        {name: state, in: query, schema: *strings, description: A run's state.},
        {name: trimBody, in: query, schema: *text, description: "How many bytes of each body to show. -1 shows none, 0 or `false` all, and `true` 1,024."},
        {name: groupBy, in: query, schema: *text, description: Ignored.},
        *byWorkflow, *byMessage, *byHost, *byPath, *byFlow, *byLabel, *byCaller, *from, *to, *runCount, *cursor]
      responses:
        <<: *gatedWithBody
        "200":
          description: A page of runs.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [runs]
                properties: {runs: {type: array, items: {$ref: "#/components/schemas/RunLog"}}, cursor: *next}
  /v2/workflows/events:
    get: {<<: *runLogs, operationId: listRunsAlias, summary: Alias of /v2/workflows/logs}
  /v2/workflows/dlq:
    parameters: &failedRunFilters [
      {name: failureFunctionState, in: query, schema: *strings, description: A failure callback's state.},
      *dlqIds, *byStatus, *byRun, *byCreation, *byWorkflow, *byURL, *byFlow, *byLabel, *byCaller, *from, *to, *runCount, *cursor]
    get:
      <<: *readWorkflows
      operationId: listFailedRuns
      summary: List the dead letters of runs, latest first
      responses:
        <<: *gatedWithBody
        "200":
          description: A page of dead letters.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [messages]
                properties: {messages: {type: array, items: {$ref: "#/components/schemas/FailedRun"}}, cursor: *next}
    delete:
      <<: *manageWorkflows
      operationId: deleteFailedRuns
      summary: Delete a page of runs' dead letters, by id or by filter
      requestBody: *selection
      responses: *deleted
  /v2/workflows/dlq/{id}:
    parameters: *id
    get:
      <<: *readWorkflows
      operationId: getFailedRun
      summary: Read a run's dead letter
      responses:
        <<: [*gated, *missing]
        "200": {description: The dead letter., content: {application/json: {schema: {$ref: "#/components/schemas/FailedRun"}}}}
    delete:
      <<: *manageWorkflows
      operationId: deleteFailedRun
      summary: Delete a run's dead letter
      responses: {<<: [*done, *gated, *missing]}
  /v2/workflows/dlq/resume/{id}:
    parameters: *id
    post: &resumeRun
      <<: *manageWorkflows
      operationId: resumeRun
      summary: Go on from where a run failed, under a new id
      description: Removes the dead letter. Options replace the run's own, except that redaction can only grow.
      parameters: [*timeout, *retries, *retryDelay, *delay, *notBefore, *forward, *label, *redact, *flowKey, *flowValue,
        *failure, *failureTimeout, *failureRetries, *failureRetryDelay, *failureDelay, *failureForward]
      responses: {<<: [*gatedWithBody, *missing, *atLimit], "200": *theRun}
  /v2/workflows/dlq/restart/{id}:
    parameters: *id
    post: {<<: *resumeRun, operationId: restartRun, summary: "Start a failed run again from its payload, under a new id"}
  /v2/workflows/dlq/resume:
    parameters: *failedRunFilters
    post: &resumeRuns
      <<: *resumeRun
      operationId: resumeRuns
      summary: Resume a page of failed runs, earliest first
      requestBody: *selection
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200":
          description: The new runs.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [workflowRuns], properties: {workflowRuns: *runs, cursor: *next}}
  /v2/workflows/dlq/restart:
    parameters: *failedRunFilters
    post: {<<: *resumeRuns, operationId: restartRuns, summary: "Restart a page of failed runs, earliest first"}
  /v2/workflows/dlq/callback/{id}:
    parameters: *id
    post:
      <<: *manageWorkflows
      operationId: resendFailureCallback
      summary: Send a failure callback again, if it failed or was cancelled
      responses: {<<: [*gated, *missing], "200": *theRun}
    delete:
      <<: *manageWorkflows
      operationId: cancelFailureCallback
      summary: Cancel a failure callback that is in progress
      responses: {<<: [*done, *gated, *missing]}

  /redis:
    post: &runCommand
      <<: &redis
        description: A `read` token may run the commands that only read, except KEYS, SCAN and DBSIZE. A narrowed token may run its own commands, on keys that have its prefix.
        tags: [Keys and values]
        x-scope: kv
        security: [bearer: [], query: [], redisQuery: []]
        parameters:
          - name: Upstash-Encoding
            in: header
            description: Encodes every string in a result, except a whole result of `OK`.
            schema: {type: string, enum: [base64]}
        responses:
          <<: *gatedWithBody
          "200":
            description: The command's result. One that is refused or fails is a 400.
            content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
      operationId: runCommand
      summary: Run a command on the durable keys
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Command"}}}
  /redis/{command}:
    parameters: &command
      - name: command
        in: path
        required: true
        x-slashes: true
        description: The command and its arguments, a segment each. The body and then the query's pairs follow them.
        schema: *text
        example: set/greeting/hello
    get: &getPath {<<: *redis, operationId: getCommand, summary: Run a command that is written as a path}
    post: &runPath
      <<: *getPath
      operationId: postCommand
      requestBody: {description: One more argument., content: {"*/*": {schema: {type: string, format: binary}}}}
    put: {<<: *runPath, operationId: putCommand}
  /redis/pipeline:
    post: &runCommands
      <<: *runCommand
      operationId: runPipeline
      summary: Run commands in order, each succeeding or failing alone
      requestBody:
        required: true
        content: {application/json: {schema: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Command"}}}}
      responses:
        <<: *gatedWithBody
        "200":
          description: A result or an error for each command, in order.
          content:
            application/json:
              schema: {type: array, items: {oneOf: [$ref: "#/components/schemas/Result", $ref: "#/components/schemas/Error"]}}
  /redis/multi-exec:
    post: &runTransaction
      <<: *runCommands
      operationId: runTransaction
      summary: Run commands as one step, or none of them if any is refused

  /cache:
    post: {<<: *runCommand, operationId: runCacheCommand, summary: Run a command on the keys that may be evicted}
  /cache/{command}:
    parameters: *command
    get: {<<: *getPath, operationId: getCacheCommand}
    post: {<<: *runPath, operationId: postCacheCommand}
    put: {<<: *runPath, operationId: putCacheCommand}
  /cache/pipeline:
    post: {<<: *runCommands, operationId: runCachePipeline}
  /cache/multi-exec:
    post: {<<: *runTransaction, operationId: runCacheTransaction}

  /v1/limit:
    post:
      operationId: limit
      summary: Count a use against a rate limit, if it fits
      description: A key has a separate count for each algorithm and window.
      tags: [Limiter]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key, limit, window]
              properties:
                key: *key
                algorithm: {type: string, enum: [sliding-window, fixed-window, token-bucket], default: sliding-window}
                limit: *limit
                window: {type: string, description: "A duration of up to 366d."}
                refill: {type: integer, minimum: 1, description: "What a token bucket gains in each window: at most, and by default, the limit."}
                cost: {type: integer, minimum: 0, default: 1, description: At most the limit. Zero only looks.}
      responses:
        <<: *gatedWithBody
        "200":
          description: The answer, whether or not the use fitted.
          headers:
            X-RateLimit-Limit: {required: true, schema: {type: integer}}
            X-RateLimit-Remaining: {required: true, schema: {type: integer}}
            X-RateLimit-Reset: {required: true, description: Unix seconds., schema: {type: integer, format: int64}}
            Retry-After: {description: "Seconds until the reset, if the use did not fit.", schema: {type: integer}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Allowance"}}}
  /v1/lock/acquire:
    post:
      operationId: acquireLock
      summary: Take a lock
      tags: [Locks]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: *key
                ttl: &lockTTL {type: string, default: 30s, description: A duration of up to 30d.}
                wait: {type: string, default: 0s, description: "How long to wait for it, up to 20s."}
      responses:
        <<: *gatedWithBody
        "200":
          description: The token and fence, if it was acquired.
          content: {application/json: {schema: {$ref: "#/components/schemas/Acquired"}}}
  /v1/lock/extend:
    post:
      operationId: extendLock
      summary: Keep a lock for its ttl from now
      tags: [Locks]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key, token]
              properties:
                key: *key
                token: *text
                ttl: *lockTTL
      responses:
        <<: *gatedWithBody
        "200":
          description: Whether the token still held the lock.
          content: {application/json: {schema: {$ref: "#/components/schemas/Extended"}}}
  /v1/lock/release:
    post:
      operationId: releaseLock
      summary: Free a lock
      tags: [Locks]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key, token]
              properties:
                key: *key
                token: *text
      responses:
        <<: *gatedWithBody
        "200":
          description: Whether the token still held the lock.
          content: {application/json: {schema: {$ref: "#/components/schemas/Released"}}}
  /v1/cache/get:
    post:
      operationId: getCached
      summary: Read a value, or become the one caller that computes it
      tags: [Guarded cache]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: *key
                wait: {type: string, default: 20s, description: "How long to wait for another caller's value, up to 20s."}
                computeTime: {type: string, default: 10s, description: "How long this caller has before another takes over, up to 1h."}
      responses:
        <<: *gatedWithBody
        "200":
          description: The value, or what to do without one.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cached"}}}
  /v1/cache/set:
    post:
      operationId: setCached
      summary: Store a value
      tags: [Guarded cache]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key, value]
              properties:
                key: *key
                value: {nullable: true, description: Any JSON of at most 1 MiB.}
                token: {type: string, description: "From a `compute` answer. Without one, any computation under way is voided."}
                ttl: {type: string, default: 300s, description: "How long it is fresh, up to 366d."}
                staleFor: {type: string, default: 0s, description: "How long it may then be served stale, up to 366d."}
      responses:
        <<: *gatedWithBody
        "200":
          description: Whether it was stored. It is not if its token has run out or was voided.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}
  /v1/cache/delete:
    post:
      operationId: deleteCached
      summary: Remove a value, and void any computation of it
      tags: [Guarded cache]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: *key
      responses: {<<: [*done, *gatedWithBody]}
  /v1/batch:
    post:
      operationId: batchCalls
      summary: Make several limiter, lock and cache calls, in order
      description: |
        If any input is wrong, no call is made and the error names the item, counting from 0. Otherwise each succeeds
        or fails alone. Together they wait at most 20 seconds, and return at most 8 MiB of values.
      tags: [Limiter, Locks, Guarded cache]
      x-scope: kv
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: array
              maxItems: 100
              items:
                type: object
                required: [call, input]
                properties:
                  call: {type: string, enum: [limit, lock/acquire, lock/extend, lock/release, cache/get, cache/set, cache/delete]}
                  input: {type: object, description: The body that the call's own route takes.}
      responses:
        <<: *gatedWithBody
        "200":
          description: An answer or an error for each call, in order.
          content:
            application/json:
              schema:
                type: array
                items:
                  oneOf:
                    - $ref: "#/components/schemas/Allowance"
                    - $ref: "#/components/schemas/Acquired"
                    - $ref: "#/components/schemas/Extended"
                    - $ref: "#/components/schemas/Released"
                    - $ref: "#/components/schemas/Cached"
                    - $ref: "#/components/schemas/Stored"
                    - $ref: "#/components/schemas/Error"
                    - {type: object, additionalProperties: false, description: From cache/delete.}

  /v1/admin/apps:
    get:
      <<: &admin {tags: [Apps and tokens], x-scope: admin}
      operationId: listApps
      summary: List apps, by name
      parameters: &adminPage
        - {name: count, in: query, schema: {type: integer, minimum: 1, default: 100}, description: Anything above 1000 counts as 1000.}
        - *cursor
      responses:
        <<: [*gated, *missing]
        "200":
          description: A page of apps.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [apps]
                properties:
                  apps: {type: array, items: {$ref: "#/components/schemas/App"}}
                  cursor: {$ref: "#/components/schemas/Cursor"}
    post:
      <<: *admin
      operationId: createApp
      summary: Create an app
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {$ref: "#/components/schemas/AppName"}
                quotas: {$ref: "#/components/schemas/QuotaChanges"}
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200": {$ref: "#/components/responses/App"}
        "409": {description: "The app exists, or is still being deleted.", content: *error}
  /v1/admin/apps/{app}:
    parameters:
      - &appInPath {name: app, in: path, required: true, schema: {$ref: "#/components/schemas/AppName"}}
    get:
      <<: *admin
      operationId: getApp
      summary: Read an app
      responses: {<<: [*gated, *missing], "200": {$ref: "#/components/responses/App"}}
    patch:
      <<: *admin
      operationId: updateApp
      summary: Change an app's quotas, or suspend or resume it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                quotas: {$ref: "#/components/schemas/QuotaChanges"}
                suspended: {type: boolean}
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200": {$ref: "#/components/responses/App"}
        "409": &beingDeleted {description: The app is being deleted., content: *error}
    delete:
      <<: *admin
      operationId: deleteApp
      summary: Delete an app with its tokens and all its data
      description: The data is removed in the background. Until it is gone, the app is listed as `deleting`.
      responses:
        <<: [*done, *gated, *missing]
        "409": &inEnvironment {description: HTTP_TOKENS sets it., content: *error}
  /v1/admin/apps/{app}/tokens:
    parameters: [*appInPath]
    get:
      <<: *admin
      operationId: listTokens
      summary: List an app's tokens, without their secrets
      parameters: *adminPage
      responses:
        <<: [*gated, *missing]
        "200":
          description: A page of tokens.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tokens]
                properties:
                  tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
                  cursor: {$ref: "#/components/schemas/Cursor"}
    post:
      <<: *admin
      operationId: createToken
      summary: Create a token
      description: Without `scopes` it has publish, read, manage, kv, queues and webhooks. Without `expiresIn` it never expires.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {type: string, minLength: 1}
                scopes: {$ref: "#/components/schemas/Scopes"}
                expiresIn: *duration
      responses:
        <<: [*gatedWithBody, *missing, *atLimit]
        "200":
          description: The token, with the secret that no other answer has.
          headers: *uncached
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [id, app, name, scopes, fromEnvironment, secret]
                properties: {<<: *token, secret: {type: string}}
        "409": *beingDeleted
  /v1/admin/apps/{app}/tokens/{id}:
    parameters: [*appInPath, {$ref: "#/components/parameters/Id"}]
    delete:
      <<: *admin
      operationId: revokeToken
      summary: Revoke a token
      responses: {<<: [*done, *gated, *missing], "409": *inEnvironment}
  /v1/audit:
    get:
      operationId: listAudit
      summary: Read the app's audit log, newest first
      description: The first page also has the repeats that are still being counted. A search for a rare action can give a short page with a cursor.
      tags: [Audit log]
      x-scope: manage
      parameters:
        - &auditAction {name: action, in: query, schema: *strings, description: "Actions such as `schedule.delete`, or subjects such as `schedule`."}
        - &auditFrom {name: fromDate, in: query, schema: *time}
        - &auditTo {name: toDate, in: query, schema: *time}
        - &auditCount {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - *cursor
      responses:
        <<: *gated
        "200": &auditPage
          description: A page of entries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
                  cursor: {$ref: "#/components/schemas/Cursor"}
  /v1/admin/audit:
    get:
      operationId: listAllAudit
      summary: Read every app's audit log, newest first
      tags: [Audit log]
      x-scope: admin
      parameters:
        - {name: app, in: query, schema: *text, description: "Only the entries of apps that have, or had, this name."}
        - *auditAction
        - *auditFrom
        - *auditTo
        - *auditCount
        - *cursor
      responses: {<<: [*gated, *missing], "200": *auditPage}
  /v1/queues:
    get:
      operationId: listPullQueues
      summary: List pull queues
      tags: [Pull queues]
      x-scope: queues or read
      responses:
        <<: *gated
        "200": {description: Every queue., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/PullQueue"}}}}}
  /v1/queues/{queue}:
    parameters: *queue
    get:
      operationId: getPullQueue
      summary: Read a pull queue's counts
      tags: [Pull queues]
      x-scope: queues or read
      responses:
        <<: [*gated, *missing]
        "200": {description: The queue., content: {application/json: {schema: {$ref: "#/components/schemas/PullQueue"}}}}
    delete:
      <<: &pull {tags: [Pull queues], x-scope: queues}
      operationId: deletePullQueue
      summary: Delete a pull queue, if it exists, and cancel its messages
      responses: {<<: [*done, *gated]}
  /v1/queues/{queue}/push:
    parameters: *queue
    post:
      <<: *pull
      operationId: push
      summary: Push one message or many, all or none
      description: Creates a missing queue. An error names the item at fault, counting from 0.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Push"
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Push"}}
      responses:
        <<: [*gatedWithBody, *atLimit]
        "200":
          description: One answer for an object; for an array, one for each item.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Receipt"
                  - {type: array, items: {$ref: "#/components/schemas/Receipt"}}
  /v1/queues/{queue}/receive:
    parameters: *queue
    post:
      <<: *pull
      operationId: receive
      summary: Take messages, and hide them from other consumers
      description: One that is not acknowledged in time spends a retry and comes back. With none left, it is a dead letter.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                count: {type: integer, minimum: 1, maximum: 100, default: 1, description: The most to take.}
                wait: {type: string, default: 0s, description: "How long to wait for the first, up to 20s."}
                visibility: &visibility {type: string, default: 30s, description: "How long from now they stay hidden, up to 12h."}
      responses:
        <<: *gatedWithBody
        "200":
          description: The messages, or none if the wait ran out.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [messages]
                properties: {messages: {type: array, items: {$ref: "#/components/schemas/Received"}}}
  /v1/queues/{queue}/ack:
    parameters: *queue
    post: &settle
      <<: *pull
      operationId: acknowledge
      summary: End messages as delivered
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [receipts]
              properties:
                receipts: &receipts {type: array, maxItems: 1000, items: *text}
      responses: {<<: *gatedWithBody, "200": {$ref: "#/components/responses/Settled"}}
  /v1/queues/{queue}/extend:
    parameters: *queue
    post:
      <<: *settle
      operationId: extendVisibility
      summary: Keep messages hidden for longer
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [receipts], properties: {receipts: *receipts, visibility: *visibility}}
  /v1/queues/{queue}/hand-back:
    parameters: *queue
    post:
      <<: *settle
      operationId: handBack
      summary: Return messages to the queue, which spends a retry
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [receipts]
              properties:
                receipts: *receipts
                delay: {type: string, default: 0s, description: "A duration before they can be received again, up to ten years."}
  /v1/queues/{queue}/purge:
    parameters: *queue
    post:
      <<: *pull
      operationId: purge
      summary: Cancel a pull queue's messages, and keep the queue
      responses:
        <<: *gated
        "200":
          description: How many were cancelled.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [purged], properties: {purged: {$ref: "#/components/schemas/Count"}}}

  /kafka/produce:
    post:
      <<: &kafka
        tags: [Event topics]
        x-scope: queues
        security: [basic: [], bearer: [], query: []]
      operationId: produce
      summary: Append one record or many, all or none
      description: Creates a missing topic. An error names the record at fault, counting from 0.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/NewRecord"
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/NewRecord"}}
      responses:
        <<: *kafkaGatedWithBody
        "200":
          description: Where each record is, in order.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/RecordReceipt"}}}}
        "412": *refused
  /kafka/fetch:
    post:
      <<: &kafkaRead {<<: *kafka, x-scope: queues or read}
      operationId: fetch
      summary: Read records from an offset, outside any group
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: One position, a list of them, or both.
              type: object
              properties:
                <<: *position
                topicPartitionOffsets: &positions {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Position"}}
                timeout: &poll {type: integer, minimum: 0, maximum: 60000, default: 1000, description: Milliseconds to wait for a record.}
      responses: {<<: [*kafkaGatedWithBody, *outOfRange], "200": {$ref: "#/components/responses/Records"}}
  /kafka/topics:
    get:
      <<: *kafkaRead
      operationId: listTopics
      summary: List topics
      responses:
        <<: *kafkaGated
        "200":
          description: How many partitions each has, by name.
          content: {application/json: {schema: {type: object, additionalProperties: {type: integer, enum: [1]}}}}
  /kafka/offsets/{time}:
    post:
      <<: *kafkaRead
      operationId: findOffsets
      summary: Find the offsets of topics at a time
      parameters: [{name: time, in: path, required: true, schema: *text, description: "`earliest`, `latest` or Unix milliseconds."}]
      requestBody: {$ref: "#/components/requestBodies/Partitions"}
      responses: {<<: *kafkaGatedWithBody, "200": {$ref: "#/components/responses/Positions"}}
  /kafka/consume/{group}/{instance}:
    parameters: &consumer [{$ref: "#/components/parameters/ConsumerGroup"}, {$ref: "#/components/parameters/Instance"}]
    post:
      <<: *kafka
      operationId: consume
      summary: Read a group's next records
      description: One instance of a group reads a topic at a time. An instance's first call fixes its settings.
      parameters:
        - {name: Kafka-Enable-Auto-Commit, in: header, schema: {type: boolean, default: true}}
        - {name: Kafka-Auto-Commit-Interval, in: header, schema: {type: integer, minimum: 0, maximum: 3600000, default: 5000}, description: Milliseconds.}
        - name: Kafka-Auto-Offset-Reset
          in: header
          description: Where a group starts if it has committed nothing.
          schema: {type: string, enum: [earliest, latest, none], default: latest}
        - name: Kafka-Session-Timeout-Ms
          in: header
          description: How long a silent instance keeps its topics.
          schema: {type: integer, minimum: 2000, maximum: 3600000, default: 120000}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: One topic, a list of them, or both.
              type: object
              properties: {topic: *name, topics: {type: array, maxItems: 100, items: *name}, timeout: *poll}
      responses:
        <<: [*kafkaGatedWithBody, *outOfRange]
        "200": {$ref: "#/components/responses/Records"}
        "409": {description: "The group has no offset in a topic, and the offset reset is `none`.", content: *kafkaError}
        "412": *refused
  /kafka/commit/{group}/{instance}:
    parameters: *consumer
    post:
      <<: *kafka
      operationId: commit
      summary: Commit a group's offsets
      requestBody:
        description: If there are none, what the instance has consumed is committed.
        content: {application/json: {schema: {oneOf: [$ref: "#/components/schemas/Position", *positions]}}}
      responses:
        <<: [*kafkaGatedWithBody, *outOfRange]
        "200": {$ref: "#/components/responses/KafkaDone"}
        "409": {description: "Another instance is reading the topic, or this one has no session.", content: *kafkaError}
        "412": *refused
  /kafka/committed/{group}/{instance}:
    parameters: *consumer
    post:
      <<: *kafkaRead
      operationId: listCommitted
      summary: Read a group's committed offsets
      description: A topic in which it has committed nothing is left out.
      requestBody: {$ref: "#/components/requestBodies/Partitions"}
      responses: {<<: *kafkaGatedWithBody, "200": {$ref: "#/components/responses/Positions"}}
  /kafka/delete-consumer/{group}/{instance}:
    parameters: *consumer
    post:
      <<: *kafka
      operationId: removeConsumer
      summary: Remove an instance, freeing its topics for another
      responses: {<<: *kafkaGated, "200": {$ref: "#/components/responses/KafkaDone"}}
  /kafka/consumers:
    get:
      <<: *kafkaRead
      operationId: listConsumers
      summary: List groups and their instances
      responses:
        <<: *kafkaGated
        "200": {description: The groups., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ConsumerGroup"}}}}}

  /api/v1/app:
    get:
      operationId: listCustomers
      summary: List customers, the oldest first
      tags: [Customers]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *orderParam, *excludeAppsWithNoEndpointsParam, *excludeAppsWithDisabledEndpointsParam, *excludeAppsWithSvixPlayEndpointsParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Customers"}}
    post:
      operationId: createCustomer
      summary: Create a customer
      tags: [Customers]
      x-scope: webhooks
      parameters: [*getIfExistsParam, *keyParam]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CustomerSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Customer"}, "201": {$ref: "#/components/responses/Customer"}}
  /api/v1/app/{app}:
    parameters: [*appParam]
    get:
      operationId: getCustomer
      summary: Read a customer
      tags: [Customers]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Customer"}}
    put:
      operationId: putCustomer
      summary: Replace or create a customer
      tags: [Customers]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CustomerSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Customer"}, "201": {$ref: "#/components/responses/Customer"}}
    patch:
      operationId: patchCustomer
      summary: Change a customer, where null clears a field
      tags: [Customers]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CustomerSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Customer"}}
    delete:
      operationId: deleteCustomer
      summary: Delete a customer and its endpoints
      tags: [Customers]
      x-scope: webhooks
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/app/{app}/endpoint:
    parameters: [*appParam]
    get:
      operationId: listEndpoints
      summary: List a customer's endpoints, the newest first
      tags: [Endpoints]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *orderParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoints"}}
    post:
      operationId: createEndpoint
      summary: Create an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewCustomerEndpoint"}}}}
      responses: {<<: *svix, "201": {$ref: "#/components/responses/CustomerEndpoint"}}
  /api/v1/app/{app}/endpoint/{endpoint}:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: getEndpoint
      summary: Read an endpoint
      tags: [Endpoints]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoint"}}
    put:
      operationId: putEndpoint
      summary: Replace or create an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CustomerEndpointSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoint"}, "201": {$ref: "#/components/responses/CustomerEndpoint"}}
    patch:
      operationId: patchEndpoint
      summary: Change an endpoint, where null clears a field
      tags: [Endpoints]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CustomerEndpointSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoint"}}
    delete:
      operationId: deleteEndpoint
      summary: Delete an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/app/{app}/endpoint/{endpoint}/secret:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: getEndpointSecret
      summary: Reveal the secret of an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointSecret"}}
  /api/v1/app/{app}/endpoint/{endpoint}/secret/rotate:
    parameters: [*appParam, *endpointParam]
    post:
      operationId: rotateEndpointSecret
      summary: Rotate the secret of an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                key: {type: string, nullable: true, description: Random if left out.}
                gracePeriodSeconds: {type: integer, nullable: true, minimum: 0, maximum: 604800, default: 86400, description: How long the old secret also signs.}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointSecret"}}
  /api/v1/app/{app}/endpoint/{endpoint}/headers:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: getEndpointHeaders
      summary: Read the headers of an endpoint
      tags: [Endpoints]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointHeaders"}}
    put:
      operationId: putEndpointHeaders
      summary: Replace the headers of an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [headers], properties: {headers: *svixMap}}
      responses: {<<: *svix, "204": {description: Done.}}
    patch:
      operationId: patchEndpointHeaders
      summary: Set or remove some headers of an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {headers: {type: object, additionalProperties: {type: string, nullable: true}}, deleteHeaders: *strings}}
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/app/{app}/endpoint/{endpoint}/stats:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: getEndpointStats
      summary: Count an endpoint's deliveries, over 28 days at most
      tags: [Endpoints]
      x-scope: webhooks or read
      parameters: [*sinceParam, *untilParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointStats"}}
  /api/v1/app/{app}/endpoint/{endpoint}/attempt-stats:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: getEndpointAttemptStats
      summary: Count an endpoint's attempts, over 28 days at most
      tags: [Endpoints]
      x-scope: webhooks or read
      parameters: [*sinceParam, *untilParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointStats"}}
  /api/v1/app/{app}/endpoint/{endpoint}/send-example:
    parameters: [*appParam, *endpointParam]
    post:
      operationId: sendExample
      summary: Send one of an event type's examples to an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [eventType], properties: {eventType: *name, exampleIndex: *svixCount}}
      responses: {<<: *svix, "202": {$ref: "#/components/responses/Webhook"}}
  /api/v1/app/{app}/endpoint/{endpoint}/recover:
    parameters: [*appParam, *endpointParam]
    post:
      operationId: recoverEndpoint
      summary: Resend the webhooks that have failed at an endpoint
      tags: [Endpoints]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [since], properties: {since: *svixTime, until: *svixTime}}
      responses: {<<: *svix, "202": {$ref: "#/components/responses/BackgroundTask"}}
  /api/v1/app/{app}/endpoint/{endpoint}/replay-missing:
    parameters: [*appParam, *endpointParam]
    post:
      operationId: replayMissing
      summary: Send the webhooks that an endpoint was never sent
      tags: [Endpoints]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [since], properties: {since: *svixTime, until: *svixTime}}
      responses: {<<: *svix, "202": {$ref: "#/components/responses/BackgroundTask"}}
  /api/v1/app/{app}/endpoint/{endpoint}/bulk-replay:
    parameters: [*appParam, *endpointParam]
    post:
      operationId: bulkReplay
      summary: Resend the webhooks that match, delivered ones too
      tags: [Endpoints]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [since]
              properties:
                since: *svixTime
                until: *svixTime
                eventTypes: *svixStrings
                channel: *text
                tag: *text
                status: {$ref: "#/components/schemas/SvixStatus"}
                statusCodeClass: {$ref: "#/components/schemas/SvixStatusClass"}
      responses: {<<: *svix, "202": {$ref: "#/components/responses/BackgroundTask"}}
  /api/v1/operational-webhook/endpoint:
    get:
      operationId: listOperationalEndpoints
      summary: List the app's own endpoints, the newest first
      tags: [Operational webhooks]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *orderParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoints"}}
    post:
      operationId: createOperationalEndpoint
      summary: Create an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewCustomerEndpoint"}}}}
      responses: {<<: *svix, "201": {$ref: "#/components/responses/CustomerEndpoint"}}
  /api/v1/operational-webhook/endpoint/{endpoint}:
    parameters: [*endpointParam]
    get:
      operationId: getOperationalEndpoint
      summary: Read an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoint"}}
    put:
      operationId: putOperationalEndpoint
      summary: Replace or create an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CustomerEndpointSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/CustomerEndpoint"}, "201": {$ref: "#/components/responses/CustomerEndpoint"}}
    delete:
      operationId: deleteOperationalEndpoint
      summary: Delete an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/operational-webhook/endpoint/{endpoint}/secret:
    parameters: [*endpointParam]
    get:
      operationId: getOperationalEndpointSecret
      summary: Reveal the secret of an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointSecret"}}
  /api/v1/operational-webhook/endpoint/{endpoint}/secret/rotate:
    parameters: [*endpointParam]
    post:
      operationId: rotateOperationalEndpointSecret
      summary: Rotate the secret of an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                key: {type: string, nullable: true, description: Random if left out.}
                gracePeriodSeconds: {type: integer, nullable: true, minimum: 0, maximum: 604800, default: 86400, description: How long the old secret also signs.}
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/operational-webhook/endpoint/{endpoint}/headers:
    parameters: [*endpointParam]
    get:
      operationId: getOperationalEndpointHeaders
      summary: Read the headers of an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointHeaders"}}
    put:
      operationId: putOperationalEndpointHeaders
      summary: Replace the headers of an operational endpoint
      tags: [Operational webhooks]
      x-scope: webhooks
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [headers], properties: {headers: *svixMap}}
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/event-type:
    get:
      operationId: listEventTypes
      summary: List event types by name
      tags: [Event types]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *orderParam, *includeArchivedParam, *withSchemasParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EventTypes"}}
    post:
      operationId: createEventType
      summary: Create an event type, or revive an archived one
      tags: [Event types]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewEventType"}}}}
      responses: {<<: *svix, "201": {$ref: "#/components/responses/EventType"}}
  /api/v1/event-type/{name}:
    parameters: [*nameParam]
    get:
      operationId: getEventType
      summary: Read an event type
      tags: [Event types]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EventType"}}
    put:
      operationId: putEventType
      summary: Replace or create an event type
      tags: [Event types]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/EventTypeSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EventType"}, "201": {$ref: "#/components/responses/EventType"}}
    patch:
      operationId: patchEventType
      summary: Change an event type, where null clears a field
      tags: [Event types]
      x-scope: webhooks
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/EventTypeSettings"}}}}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EventType"}}
    delete:
      operationId: deleteEventType
      summary: Archive an event type
      tags: [Event types]
      x-scope: webhooks
      parameters: [*expungeParam]
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/app/{app}/msg:
    parameters: [*appParam]
    post:
      operationId: sendWebhook
      summary: Send a webhook to those of a customer's endpoints that subscribe to it
      tags: [Webhooks]
      x-scope: webhooks
      parameters: [*withContentParam, *keyParam]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewWebhook"}}}}
      responses: {<<: *svix, "202": {$ref: "#/components/responses/Webhook"}}
    get:
      operationId: listWebhooks
      summary: List a customer's webhooks, the newest first
      tags: [Webhooks]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *eventTypesParam, *channelParam, *tagParam, *beforeParam, *afterParam, *withContentParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Webhooks"}}
  /api/v1/app/{app}/msg/precheck/active:
    parameters: [*appParam]
    post:
      operationId: precheckWebhook
      summary: Ask whether any endpoint would get a webhook
      tags: [Webhooks]
      x-scope: webhooks
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [eventType], properties: {eventType: *name, channels: *svixStrings}}
      responses:
        <<: *svix
        "200": {description: The answer., content: {application/json: {schema: {type: object, required: [active], properties: {active: {type: boolean}}}}}}
  /api/v1/app/{app}/msg/bulk-expunge:
    parameters: [*appParam]
    post:
      operationId: expungeWebhooks
      summary: Erase some webhooks' payloads
      tags: [Webhooks]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [ids], properties: {ids: *strings}}
      responses:
        <<: *svix
        "200":
          description: Each id, with `expunged` or `not-found`.
          content: {application/json: {schema: {type: object, required: [results], properties: {results: *svixMap}}}}
  /api/v1/app/{app}/msg/expunge-all-contents:
    parameters: [*appParam]
    post:
      operationId: expungeAllWebhooks
      summary: Erase all of a customer's payloads
      tags: [Webhooks]
      x-scope: webhooks
      parameters: [*keyParam]
      responses: {<<: *svix, "202": {$ref: "#/components/responses/BackgroundTask"}}
  /api/v1/app/{app}/msg/{msg}:
    parameters: [*appParam, *msgParam]
    get:
      operationId: getSentWebhook
      summary: Read a webhook
      tags: [Webhooks]
      x-scope: webhooks or read
      parameters: [*withContentParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/Webhook"}}
  /api/v1/app/{app}/msg/{msg}/content:
    parameters: [*appParam, *msgParam]
    delete:
      operationId: expungeWebhook
      summary: Erase a webhook's payload
      tags: [Webhooks]
      x-scope: webhooks
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/app/{app}/attempt/msg/{msg}:
    parameters: [*appParam, *msgParam]
    get:
      operationId: listWebhookAttempts
      summary: List a webhook's attempts, the newest first
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *eventTypesParam, *channelParam, *tagParam, *beforeParam, *afterParam, *withContentParam, *statusParam, *statusCodeClassParam, *expandedStatusesParam, *endpointIdParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/WebhookAttempts"}}
  /api/v1/app/{app}/attempt/endpoint/{endpoint}:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: listEndpointAttempts
      summary: List an endpoint's attempts, the newest first
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *eventTypesParam, *channelParam, *tagParam, *beforeParam, *afterParam, *withContentParam, *statusParam, *statusCodeClassParam, *expandedStatusesParam, *withMsgParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/WebhookAttempts"}}
  /api/v1/app/{app}/msg/{msg}/attempt:
    parameters: [*appParam, *msgParam]
    get:
      operationId: listWebhookAttemptsEarly
      summary: List a webhook's attempts, as early SDKs do
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *eventTypesParam, *channelParam, *tagParam, *beforeParam, *afterParam, *withContentParam, *statusParam, *statusCodeClassParam, *expandedStatusesParam, *endpointIdParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/WebhookAttempts"}}
  /api/v1/app/{app}/msg/{msg}/endpoint/{endpoint}/attempt:
    parameters: [*appParam, *msgParam, *endpointParam]
    get:
      operationId: listDeliveryAttempts
      summary: List a webhook's attempts at one endpoint, as early SDKs do
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *eventTypesParam, *channelParam, *tagParam, *beforeParam, *afterParam, *withContentParam, *statusParam, *statusCodeClassParam, *expandedStatusesParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/WebhookAttempts"}}
  /api/v1/app/{app}/endpoint/{endpoint}/msg:
    parameters: [*appParam, *endpointParam]
    get:
      operationId: listEndpointDeliveries
      summary: List an endpoint's webhooks, each with its status
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *eventTypesParam, *channelParam, *tagParam, *beforeParam, *afterParam, *withContentParam, *statusParam, *expandedStatusesParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/WebhooksWithStatus"}}
  /api/v1/app/{app}/msg/{msg}/endpoint:
    parameters: [*appParam, *msgParam]
    get:
      operationId: listWebhookDeliveries
      summary: List a webhook's endpoints, each with its status
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *expandedStatusesParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/EndpointsWithStatus"}}
  /api/v1/app/{app}/msg/{msg}/attempt/{attempt}:
    parameters: [*appParam, *msgParam, *attemptParam]
    get:
      operationId: getAttempt
      summary: Read an attempt
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*expandedStatusesParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/WebhookAttempt"}}
  /api/v1/app/{app}/msg/{msg}/attempt/{attempt}/content:
    parameters: [*appParam, *msgParam, *attemptParam]
    delete:
      operationId: expungeAttempt
      summary: Erase an attempt's response
      tags: [Attempts]
      x-scope: webhooks
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/app/{app}/msg/{msg}/endpoint/{endpoint}/resend:
    parameters: [*appParam, *msgParam, *endpointParam]
    post:
      operationId: resendWebhook
      summary: Make one more attempt, under the same id
      tags: [Attempts]
      x-scope: webhooks
      parameters: [*keyParam]
      responses: {<<: *svix, "202": {$ref: "#/components/responses/Done"}}
  /api/v1/background-task:
    get:
      operationId: listTasks
      summary: List background tasks
      tags: [Attempts]
      x-scope: webhooks or read
      parameters: [*limitParam, *iteratorParam, *orderParam, *taskStatusParam, *taskKindParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/BackgroundTasks"}}
  /api/v1/background-task/{task}:
    parameters: [*taskParam]
    get:
      operationId: getTask
      summary: Read a background task
      tags: [Attempts]
      x-scope: webhooks or read
      responses: {<<: *svix, "200": {$ref: "#/components/responses/BackgroundTask"}}
  /api/v1/auth/app-portal-access/{app}:
    parameters: [*appParam]
    post:
      operationId: openPortal
      summary: Make a link to the portal for a customer
      tags: [Portal]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                expiry: {type: integer, nullable: true, minimum: 3600, maximum: 604800, default: 604800, description: Seconds.}
                capabilities: {type: array, nullable: true, items: {type: string, enum: [ViewBase, ViewEndpointSecret, ManageEndpointSecret, ManageEndpoint, CreateAttempts, ManageTransformations]}}
                readOnly: {type: boolean, nullable: true}
                featureFlags: *svixStrings
                sessionId: {type: string, nullable: true}
                application: {$ref: "#/components/schemas/CustomerSettings"}
      responses: {<<: *svix, "200": {$ref: "#/components/responses/PortalLink"}}
  /api/v1/auth/dashboard-access/{app}:
    parameters: [*appParam]
    post:
      operationId: openPortalEarly
      summary: Make a link to the portal, as 1.x SDKs do
      tags: [Portal]
      x-scope: webhooks
      parameters: [*keyParam]
      responses: {<<: *svix, "200": {$ref: "#/components/responses/PortalLink"}}
  /api/v1/auth/app/{app}/expire-all:
    parameters: [*appParam]
    post:
      operationId: expirePortalTokens
      summary: End a customer's portal tokens, or those of some sessions
      tags: [Portal]
      x-scope: webhooks
      parameters: [*keyParam]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {expiry: {type: integer, nullable: true, minimum: 0, maximum: 259200, description: Seconds from now.}, sessionIds: *strings}}
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/auth/logout:
    post:
      operationId: logOut
      summary: End the portal token that calls, which no other token may do
      tags: [Portal]
      x-scope: webhooks
      responses: {<<: *svix, "204": {description: Done.}}
  /api/v1/health:
    get:
      operationId: getSvixHealth
      summary: Check that the server answers
      tags: [Server]
      security: []
      responses: {"204": {description: It does.}}

  /healthz:
    get: &health
      operationId: getHealth
      summary: Check the store and this node's background work
      tags: [Server]
      security: []
      responses:
        "200":
          description: Healthy. The status is `held` on a node that was started with `--hold`, which answers every write with 503.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [status], properties: {status: {type: string, enum: [ok, held]}}}
        "503": {description: Unhealthy., content: *error}
    head:
      <<: *health
      operationId: probeHealth
      responses: {"200": {description: Healthy.}, "503": {description: Unhealthy.}}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read the app's metrics or, with the metrics scope, every app's
      tags: [Server]
      x-scope: read or metrics
      responses:
        <<: *gated
        "200": {description: Prometheus's text format., content: {text/plain: {}}}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: Read this file
      tags: [Server]
      security: []
      responses:
        "200": {description: This file., content: {application/yaml: {}}}
