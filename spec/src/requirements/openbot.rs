//! The requirements of OpenBot's Local scripts API. Wherever a request is refused, it also has no effect.

/// The sections of the vendor's page, in its order and in our words.
mod page {
    pub const COMMAND_LINE: &str =
        "the section on the command line, where it tells how a wait goes on across a restart";
    pub const ENABLING: &str = "the section on turning Local scripts on";
    pub const FILES: &str = "the section on the three files";
    pub const ROUTES: &str = "the routes, and the sentence that opens them";
    pub const AGENTS: &str = "the route that lists agents";
    pub const RUN: &str = "the route that runs a routine";
    pub const WAITS: &str = "the route that runs a routine, where it tells of waits";
    pub const RUN_STATUSES: &str = "the table of a run's statuses, in the English version of the page";
    pub const MESSAGES: &str = "the route that sends a message";
    pub const DELIVERIES: &str = "the route that reads a delivery";
    pub const SETTINGS: &str = "the route that changes settings";
    pub const NEW_CHAT: &str = "the route that starts a new chat";
    pub const PENDING: &str = "the route that lists pending requests";
    pub const ANSWERS: &str = "the route that answers a question";
    pub const APPROVALS: &str = "the route that decides on an approval";
    pub const ACKNOWLEDGED: &str = "the routes for a new chat, an answer and a decision";
    pub const RESPONSES: &str = "the paragraph after the routes on which requests can be answered";
    pub const LIMITS: &str = "the last paragraph of the routes, on limits";
    pub const SECURITY: &str = "the section on security";
}

requirements! {
    /// The process and its listener.
    host {
        Must ANSWERS = "openbot.host.answers", Page(ROUTES), Wire,
            "The host stays up and gives every request a whole HTTP reply.";
        Must LOOPBACK = "openbot.host.loopback", Page(SECURITY), Wire,
            "The listener is bound to 127.0.0.1 and to no other address.";
        Must NEW_PORT = "openbot.host.new-port", Page(FILES), Spawn,
            "Each start listens on a new port.";
        Must NEW_TOKEN = "openbot.host.new-token", Page(FILES), Spawn,
            "Each start has a new token, and the old one gets 401.";
        Must FOLLOWS_AGENTS = "openbot.host.follows-agents", Page(FILES), Control,
            "The listener and its files are there while at least one agent allows local scripts, and only then.";
    }

    /// The automation folder.
    files {
        Must URL = "openbot.files.url", Page(FILES), Files,
            "The file `url` holds `http://127.0.0.1:<port>`.";
        Must TOKEN = "openbot.files.token", Page(FILES), Files,
            "The file `token` holds the bearer token that the host accepts.";
        Must HEADERS = "openbot.files.headers", Page(FILES), Files,
            "The file `headers` holds the one line `Authorization: Bearer <token>`.";
        Must PRIVATE = "openbot.files.private", Page(FILES), Files,
            "The folder has mode 0700 and each file 0600, even if the folder was there before.";
        Must REMOVED = "openbot.files.removed", Page(FILES), Spawn,
            "The files are deleted when the host exits.";
        Must REPLACED = "openbot.files.replaced", Page(FILES), Spawn,
            "After a kill, the next start succeeds and replaces the files that were left.";
    }

    /// Who may call.
    guard {
        Must TOKEN = "openbot.guard.token", Page(ROUTES), Wire,
            "On every route, a request without `Authorization: Bearer` and the exact token gets 401.";
        Must OTHER_PATHS = "openbot.guard.other-paths", Page(ROUTES), Wire,
            "No other path or spelling of a path is served without the token, such as a framework's pages of documentation.";
        Must ORIGIN = "openbot.guard.origin", Page(SECURITY), Wire,
            "On every route, a request with any `Origin` header gets 403.";
        Must HOST = "openbot.guard.host", Page(SECURITY), Wire,
            "On every route, a request whose `Host` is not `127.0.0.1:<port>` gets 403.";
        Must BEFORE_TOKEN = "openbot.guard.before-token", Page(SECURITY), Wire,
            "The 403 for `Origin` or `Host` comes before the token is looked at.";
        Must LOCAL_SCRIPTS = "openbot.guard.local-scripts", Page(ENABLING), Wire,
            "On every route, a request for an agent with Local scripts off gets 403.";
        Must TOKEN_KEPT_SECRET = "openbot.guard.token-kept-secret", Page(SECURITY), Wire,
            "The token is never part of an agent's input.";
    }

    /// HTTP itself.
    http {
        Must FRAMING = "openbot.http.framing", Page(ROUTES), Wire,
            "A request means the same however it is chunked or cut, and in whatever case its header names come.";
        Must ACKNOWLEDGEMENT = "openbot.http.acknowledgement", Page(ACKNOWLEDGED), Wire,
            "A new chat, an answer and a decision each succeed with `{{\"ok\": true}}`.";
        Must METHOD = "openbot.http.method", Page(ROUTES), Wire,
            "A `GET` on the path of a `POST` route has no effect.";
        Should ERROR_BODY = "openbot.http.error-body", Server, Wire,
            "The body of a refusal is a JSON object with the cause as a string in `error`.";
        Should JSON_REPLIES = "openbot.http.json-replies", Server, Wire,
            "A reply has the media type `application/json`.";
        Should NO_STORE = "openbot.http.no-store", Server, Wire,
            "A reply carries `Cache-Control: no-store`.";
        Should COMPRESSION = "openbot.http.compression", Server, Wire,
            "A reply is compressed only if the request asks for that.";
        Should PATHS = "openbot.http.paths", Server, Wire,
            "The ids in a path are percent-decoded, and a query string is ignored.";
    }

    /// The status of a refusal, where the page names none.
    status {
        Should BAD_REQUEST = "openbot.status.bad-request", Server, Wire,
            "A body that does not fit its route, or a request id of over {REQUEST_ID_CHARS} characters, gets 400.";
        Should NOT_FOUND = "openbot.status.not-found", Server, Wire,
            "An unknown path or agent gets 404.";
        Should METHOD = "openbot.status.method", Server, Wire,
            "A wrong method gets 405.";
        Should CONFLICT = "openbot.status.conflict", Server, Wire,
            "A response to a request that is unknown, secret or another agent's gets 409.";
        Should MEDIA_TYPE = "openbot.status.media-type", Server, Wire,
            "A body that is not declared as JSON gets 415.";
    }

    /// Request bodies.
    body {
        Must MEDIA_TYPE = "openbot.body.media-type", Page(RUN_STATUSES), Wire,
            "A body is taken as `application/json`, with or without parameters; any other type gets a 4xx, on a run 415.";
        Must JSON = "openbot.body.json", Page(RUN_STATUSES), Wire,
            "Any spelling of a JSON object is read; any other body gets a 4xx, and a run that is not JSON gets 400.";
        Must SIZE = "openbot.body.size", Page(LIMITS), Wire,
            "Wherever a body is read, {BODY_BYTES} bytes are accepted and more get 413.";
        Should HUGE = "openbot.body.huge", Field, Wire,
            "A client that sends megabytes gets to read the 413.";
        Should UTF8 = "openbot.body.utf8", Field, Wire,
            "A body that is not UTF-8 is refused, not garbled.";
        Should UNKNOWN_FIELDS = "openbot.body.unknown-fields", Server, Wire,
            "Unknown fields are ignored, except in a change of settings.";
    }

    /// `GET /v1/agents`.
    agents {
        Must LIST = "openbot.agents.list", Page(AGENTS), Wire,
            "The list gives each agent once, with its id, name and routines, and each routine with its id, name and `active`.";
        Must ALLOWED_ONLY = "openbot.agents.allowed-only", Page(AGENTS), Wire,
            "The list holds the agents that allow local scripts, and no others.";
        Must UNKNOWN = "openbot.agents.unknown", Page(RUN_STATUSES), Wire,
            "A request for an agent that does not exist gets a 4xx; a run or a read of a delivery gets 404.";
        Must UNAVAILABLE = "openbot.agents.unavailable", Page(RUN_STATUSES), Control,
            "An agent that can take no work, such as a hidden one, refuses runs and messages with 409.";
        Should HIDDEN = "openbot.agents.hidden", Server, Control,
            "A hidden agent is not listed, but its open requests can still be answered.";
    }

    /// `POST …/routines/{routineId}/run`.
    run {
        Must RECEIPT = "openbot.run.receipt", Page(RUN), Wire,
            "A run is accepted with 202, a `runId` and a `deliveryId` that may be null, with or without a payload.";
        Must PAUSED = "openbot.run.paused", Page(RUN), Wire,
            "A paused routine runs too, and stays paused.";
        Must UNKNOWN_ROUTINE = "openbot.run.unknown-routine", Page(RUN_STATUSES), Wire,
            "A run of a routine that the agent does not have gets 404.";
        Must FIELDS = "openbot.run.fields", Page(RUN_STATUSES), Wire,
            "A run whose `payload` or `waitId` is not a string gets 400.";
        Should WAIT_ID = "openbot.run.wait-id", Server, Wire,
            "A `waitId` that is null, empty or over {WAIT_ID_CHARS} characters gets 400.";
        Must PAYLOAD_LIMIT = "openbot.run.payload-limit", Page(RUN_STATUSES), Wire,
            "A payload of {PAYLOAD_CHARS} characters in any script is accepted, and a longer one gets 413.";
        Must EVENT = "openbot.run.event", Page(RUN), Wire,
            "The agent gets the routine's instruction, then the event heading, and under it the payload, with a line in any words that marks it as data.";
        Must NO_RETRY_KEY = "openbot.run.no-retry-key", Page(LIMITS), Wire,
            "Each accepted run is a run of its own, however like an earlier one.";
        Should DELIVERY = "openbot.run.delivery", Server, Wire,
            "The `deliveryId` of a run that was not dropped can be read like that of a message.";
        Must HISTORY = "openbot.run.history", Page(RUN), Control,
            "The routine's history keeps each run with its payload.";
        Should RESTART = "openbot.run.restart", Page(RUN), Spawn,
            "A run that a restart interrupts is sent again with its payload.";
        Must WAITS_AT_USAGE_LIMIT = "openbot.run.waits-at-usage-limit", Page(RUN), Control,
            "At a usage limit a run is accepted, stays queued with its payload, and starts after the reset.";
        Must SKIPS_AT_USAGE_LIMIT = "openbot.run.skips-at-usage-limit", Page(RUN), Control,
            "At a usage limit a routine that is set to skip drops the run, and its history shows it as cancelled.";
    }

    /// Waits, which an agent opens and a run wakes.
    wait {
        Must WAKES_ALL = "openbot.wait.wakes-all", Page(WAITS), Wire,
            "A run without `waitId` wakes each open wait of its agent that is bound to no routine or to this one, and no other.";
        Must WAKES_NAMED = "openbot.wait.wakes-named", Page(WAITS), Wire,
            "A run with `waitId` wakes that wait alone, whatever routine it is bound to.";
        Must UNKNOWN = "openbot.wait.unknown", Page(WAITS), Wire,
            "A run whose `waitId` is no open wait of its agent starts all the same, and wakes none.";
        Must REMINDER = "openbot.wait.reminder", Page(WAITS), Wire,
            "The input of a run that wakes a wait repeats the request that opened it and the agent's note.";
        Must LIMIT = "openbot.wait.limit", Page(WAITS), Wire,
            "An agent can have {OPEN_WAITS} open waits and no more.";
        Should RESTART = "openbot.wait.restart", Server, Spawn,
            "Open waits survive a restart.";
    }

    /// `POST …/messages`.
    message {
        Must RECEIPT = "openbot.message.receipt", Page(MESSAGES), Wire,
            "A message is accepted with 202 and a receipt with new ids, which names the agent as recipient.";
        Must FIELDS = "openbot.message.fields", Page(MESSAGES), Wire,
            "A message without both `text` and `clientMessageId` as strings gets a 4xx.";
        Should NOT_BLANK = "openbot.message.not-blank", Server, Wire,
            "A message whose text is blank, or whose key is only white space, gets 400.";
        Must KEY_LENGTH = "openbot.message.key-length", Page(MESSAGES), Wire,
            "A `clientMessageId` of 1 to {KEY_CHARS} characters is accepted, and an empty or longer one gets a 4xx.";
        Must TEXT = "openbot.message.text", Page(MESSAGES), Wire,
            "The text reaches the agent whole, in any script.";
        Should POSITION = "openbot.message.position", Server, Wire,
            "`position` counts from 1 among the agent's queued deliveries, and is null for any other.";
    }

    /// Retry keys.
    retry {
        Must SAME_RECEIPT = "openbot.retry.same-receipt", Page(MESSAGES), Wire,
            "A message under a key that the agent has accepted returns the first ids and starts nothing, whatever its text.";
        Must RACE = "openbot.retry.race", Page(MESSAGES), Wire,
            "Retries that arrive together get the same ids and start one turn.";
        Must PER_AGENT = "openbot.retry.per-agent", Page(MESSAGES), Wire,
            "The same key on another agent is a new message.";
        Must NEW_KEY = "openbot.retry.new-key", Page(MESSAGES), Wire,
            "A key that differs in any way is a new message, even with the same text.";
        Must RESTART = "openbot.retry.restart", Page(MESSAGES), Spawn,
            "A key still returns its first receipt after a restart.";
        Should CRASH = "openbot.retry.crash", Field, Spawn,
            "A key survives a host that is killed.";
        Must LIFETIME = "openbot.retry.lifetime", Page(MESSAGES), Control,
            "A key returns its first receipt for {KEY_HOURS} hours.";
        Should EXPIRY = "openbot.retry.expiry", Server, Control,
            "After {KEY_HOURS} hours a key starts a new message.";
    }

    /// The queue that messages and runs share.
    queue {
        Must ORDER = "openbot.queue.order", Page(MESSAGES), Wire,
            "An agent's messages and runs start in the order in which they were accepted.";
        Must ONE_AT_A_TIME = "openbot.queue.one-at-a-time", Page(MESSAGES), Wire,
            "While an agent's turn lasts, its later work stays queued.";
        Should RESTART = "openbot.queue.restart", Server, Spawn,
            "After a restart, queued messages run, and one that was caught mid-turn has ended.";
    }

    /// `GET …/deliveries/{deliveryId}`.
    delivery {
        Must REPLY = "openbot.delivery.reply", Page(DELIVERIES), Wire,
            "A delivery is read with 200 and its `id`, `status`, `turnId`, `error` and `answer`.";
        Must LIFE_CYCLE = "openbot.delivery.life-cycle", Page(DELIVERIES), Wire,
            "A delivery is under way while its turn lasts, then ends, as `completed` if all went well, and stays as it ended.";
        Must ANSWER = "openbot.delivery.answer", Page(DELIVERIES), Wire,
            "`answer` is the last answer of the delivery's own turn.";
        Must NO_ANSWER = "openbot.delivery.no-answer", Page(DELIVERIES), Wire,
            "`answer` is null until the delivery has ended, and if the agent gave none.";
        Must FAILED = "openbot.delivery.failed", Page(DELIVERIES), Wire,
            "A turn that fails leaves its delivery `failed`, and the queue goes on.";
        Should ERROR = "openbot.delivery.error", Server, Wire,
            "`error` tells why a delivery failed, and is null for one that completed.";
        Must INTERRUPTED = "openbot.delivery.interrupted", Page(DELIVERIES), Control,
            "A turn that a person stops leaves its delivery `interrupted`, and its open requests expire.";
        Must CANCELLED = "openbot.delivery.cancelled", Page(DELIVERIES), Control,
            "A delivery that a person takes out of the queue is `cancelled` and never runs.";
        Must RESTART = "openbot.delivery.restart", Page(COMMAND_LINE), Spawn,
            "After a stop and a start, a delivery that had ended reads the same, and an open one gets to an end.";
        Must UNKNOWN = "openbot.delivery.unknown", Page(DELIVERIES), Wire,
            "A delivery that does not exist, or is another agent's, gets 404.";
    }

    /// The hourly limit.
    limit {
        Must HOURLY = "openbot.limit.hourly", Page(LIMITS), Wire,
            "An agent accepts {HOURLY_REQUESTS} messages, or as many runs, in an hour; the next gets 429.";
        Must SHARED = "openbot.limit.shared", Page(LIMITS), Wire,
            "Messages and the runs of all an agent's routines spend the same limit.";
        Must RETRIES = "openbot.limit.retries", Page(LIMITS), Wire,
            "A retry of a message spends the limit, and gets 429 once it is spent.";
        Must PER_AGENT = "openbot.limit.per-agent", Page(LIMITS), Wire,
            "Each agent has a limit of its own.";
        Must FREE_ROUTES = "openbot.limit.free-routes", Page(LIMITS), Wire,
            "Reads, answers, decisions, settings and new chats neither spend the limit, nor restore it, nor are stopped by it.";
        Must REFUSALS = "openbot.limit.refusals", Page(LIMITS), Wire,
            "A refused request does not spend the limit.";
        Must RACE = "openbot.limit.race", Page(LIMITS), Wire,
            "Of requests that arrive together, exactly as many are accepted as the limit allows.";
        Must RECOVERS = "openbot.limit.recovers", Page(LIMITS), Control,
            "An accepted request stops counting after an hour.";
        Should SLIDING = "openbot.limit.sliding", Server, Control,
            "The hour slides: each accepted request counts for a full hour of its own.";
    }

    /// `POST …/settings`.
    settings {
        Must REPLY = "openbot.settings.reply", Page(SETTINGS), Wire,
            "A change of settings succeeds with 200 and the agent's `id`, `name`, `provider`, `model`, `reasoningEffort` and `providerAccountId`.";
        Must FIELDS = "openbot.settings.fields", Page(SETTINGS), Wire,
            "A change with any field but the four settings gets 400; one with none, or with a value of the wrong type, gets a 4xx.";
        Must APPLIED = "openbot.settings.applied", Page(SETTINGS), Wire,
            "A change lasts, leaves the other settings alone, and touches no other agent.";
        Must MODEL = "openbot.settings.model", Page(SETTINGS), Wire,
            "A model without a provider brings the provider that lists it.";
        Must PROVIDER = "openbot.settings.provider", Page(SETTINGS), Wire,
            "A provider without a model brings its default model.";
        Must EFFORT = "openbot.settings.effort", Page(SETTINGS), Wire,
            "A new model keeps the agent's effort if it supports it, and otherwise brings its default effort.";
        Must UNLISTED = "openbot.settings.unlisted", Page(SETTINGS), Wire,
            "A model or effort that the provider does not list gets 409 with the valid values.";
        Must ACCOUNT = "openbot.settings.account", Page(SETTINGS), Wire,
            "`providerAccountId` takes `default`, null or an account of the provider; any other value gets a 4xx.";
        Should ACCOUNT_RESET = "openbot.settings.account-reset", Server, Wire,
            "The account reads back as null after `default`, and after a change of provider.";
        Must BUSY = "openbot.settings.busy", Page(SETTINGS), Wire,
            "A change of provider or account while the agent works gets 409 or is put off; the turn goes on.";
        Should WHILE_WORKING = "openbot.settings.while-working", Server, Wire,
            "A change that keeps the provider and the account is accepted while the agent works.";
        Should RESTART = "openbot.settings.restart", Server, Spawn,
            "Settings survive a restart.";
    }

    /// `POST …/context/clear`.
    clear {
        Must ACCEPTED = "openbot.clear.accepted", Page(NEW_CHAT), Wire,
            "A new chat with an idle agent needs no body and no media type, and succeeds with 200.";
        Must FORGETS = "openbot.clear.forgets", Page(NEW_CHAT), Wire,
            "An agent remembers its conversation until a new chat, and then forgets it; other agents do not.";
        Must KEEPS = "openbot.clear.keeps", Page(NEW_CHAT), Wire,
            "A new chat keeps the agent's settings, routines and retry keys, and its earlier messages stay in the history.";
        Must BUSY = "openbot.clear.busy", Page(NEW_CHAT), Wire,
            "A new chat while the agent works or has work queued gets 409.";
    }

    /// `GET …/pending`.
    pending {
        Must REPLY = "openbot.pending.reply", Page(PENDING), Wire,
            "The pending list is read with 200 and holds the arrays `prompts`, `approvals` and `browserTakeovers`, each entry with all its fields.";
        Must QUESTION = "openbot.pending.question", Page(PENDING), Wire,
            "A question is listed with its id, its text, and its option labels or null for free text.";
        Must APPROVAL = "openbot.pending.approval", Page(PENDING), Wire,
            "An approval is listed with its agent and its whole command.";
        Must TAKEOVER = "openbot.pending.takeover", Page(PENDING), Wire,
            "A browser takeover is listed with `requestId` and `requiresOpenBot: true`, and nothing else.";
        Must SECRET = "openbot.pending.secret", Page(PENDING), Wire,
            "A question that is secret, or has a secret in its id or a label, is listed with `requiresOpenBot: true` and no questions.";
        Must REDACTED = "openbot.pending.redacted", Page(PENDING), Wire,
            "A long token after `Bearer ` is redacted from questions and approvals.";
        Should KEY_SHAPES = "openbot.pending.key-shapes", Server, Wire,
            "Well-known API keys and `password=` values are redacted too.";
        Must OWN_ONLY = "openbot.pending.own-only", Page(PENDING), Wire,
            "The list holds the agent's own open requests, and nothing of other agents or of the conversation.";
        Must FRESH_IDS = "openbot.pending.fresh-ids", Page(PENDING), Wire,
            "A request keeps its id while it is open, and no later request gets the same one.";
        Must RESTART = "openbot.pending.restart", Page(PENDING), Spawn,
            "Request ids expire when the host restarts.";
    }

    /// `POST …/prompts/{requestId}/answer`.
    answer {
        Must RESUMES = "openbot.answer.resumes", Page(ANSWERS), Wire,
            "An answer succeeds with 200, closes the prompt, and reaches the agent unchanged, labels or not.";
        Must FIELDS = "openbot.answer.fields", Page(ANSWERS), Wire,
            "A body whose `answers` is not an object of string arrays gets a 4xx.";
        Should SIZE = "openbot.answer.size", Server, Wire,
            "More than {ANSWERED_QUESTIONS} keys, or more than {ANSWER_VALUES} strings under one, get 400.";
        Must EXPIRED = "openbot.answer.expired", Page(RESPONSES), Wire,
            "A prompt takes one answer: any other, later or at the same moment, gets 409.";
        Must NOT_OPEN = "openbot.answer.not-open", Page(RESPONSES), Wire,
            "An answer to an id that is not one of the agent's own prompts gets a 4xx.";
        Must SECRET = "openbot.answer.secret", Page(RESPONSES), Wire,
            "A secret question or a browser takeover cannot be settled through the API.";
    }

    /// `POST …/approvals/{requestId}/respond`.
    approval {
        Must RESUMES = "openbot.approval.resumes", Page(APPROVALS), Wire,
            "`accept` and `decline` each succeed with 200, close the approval, and reach the agent.";
        Must FIELDS = "openbot.approval.fields", Page(APPROVALS), Wire,
            "A body whose `decision` is neither `accept` nor `decline` gets a 4xx.";
        Must EXPIRED = "openbot.approval.expired", Page(RESPONSES), Wire,
            "An approval takes one decision: any other, later or at the same moment, gets 409.";
        Must NOT_OPEN = "openbot.approval.not-open", Page(RESPONSES), Wire,
            "A decision on an id that is not one of the agent's own approvals gets a 4xx.";
        Must ONCE = "openbot.approval.once", Page(APPROVALS), Wire,
            "A decision changes no saved permission: the same command needs approval again.";
    }

    /// Generated requests and sequences, which look for what no single rule thought of.
    generated {
        Must SEQUENCES = "openbot.generated.sequences", Page(ROUTES), Wire,
            "In any sequence of requests across agents, each reply is one that the other rules allow.";
    }
}
