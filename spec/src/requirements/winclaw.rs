//! The requirements of WinClaw's task API. A refusal is a 4xx or an `error` event, and runs nothing.

/// The sections of the vendor's page, in its order and in our words.
mod page {
    pub const OPENING: &str = "its opening, on where the service listens";
    pub const ENDPOINTS: &str = "the two endpoints";
    pub const FIELDS: &str = "the table of a request's fields";
    pub const ENGINES: &str = "the table of engines";
    pub const EVENTS: &str = "the table of events";
    pub const HISTORY: &str = "the section on how history is kept";
    pub const CURL: &str = "the examples that use curl";
    pub const FOLLOW_UP: &str = "the example that adds to a conversation";
    pub const CANCEL: &str = "the endpoint that cancels a task, and its example";
    pub const PYTHON: &str = "the example in Python";
    pub const WORKFLOW: &str = "the steps of an integration, at its end";
}

requirements! {
    /// The process and its listener.
    host {
        Must ANSWERS = "winclaw.host.answers", Page(OPENING), Wire,
            "The host stays up and gives every request an HTTP reply, also after a reader has gone away.";
        Should LOOPBACK = "winclaw.host.loopback", Page(OPENING), Wire,
            "The listener is bound to 127.0.0.1 and to no other address.";
    }

    /// The API has no token, so these alone keep web pages out.
    guard {
        Should ORIGIN = "winclaw.guard.origin", Field, Wire,
            "A request with a web page's `Origin` is refused.";
        Should HOST = "winclaw.guard.host", Field, Wire,
            "A request whose `Host` is not loopback is refused.";
        Should MEDIA_TYPE = "winclaw.guard.media-type", Field, Wire,
            "A body that is not declared as JSON is refused.";
    }

    /// The body of a task.
    request {
        Must PROMPT = "winclaw.request.prompt", Page(FIELDS), Wire,
            "A request without a prompt is refused.";
        Should MALFORMED = "winclaw.request.malformed", Field, Wire,
            "A body that is not JSON, has an empty prompt, or has a field of the wrong type or an unknown engine is refused.";
        Must DEFAULTS = "winclaw.request.defaults", Page(FIELDS), Wire,
            "A prompt alone starts a task, which runs to `done`.";
        Must FIELDS = "winclaw.request.fields", Page(FIELDS), Wire,
            "Each documented field is accepted, and `pc_manager` takes any `config_id`.";
        Should NULLS = "winclaw.request.nulls", Field, Wire,
            "An optional field that is null counts as absent.";
        Must TEXT = "winclaw.request.text", Page(FIELDS), Wire,
            "The prompt reaches the agent whole, in any script.";
        Must FRAMING = "winclaw.request.framing", Page(ENDPOINTS), Wire,
            "A request means the same however it is chunked, cut or spelled, with or without a charset.";
        Must RAG = "winclaw.request.rag", Page(ENGINES), Wire,
            "The engine `rag` answers when `config_id` names a knowledge base.";
        Should UNKNOWN_KNOWLEDGE = "winclaw.request.unknown-knowledge", Page(ENGINES), Wire,
            "A `rag` task whose `config_id` names no knowledge base is refused.";
    }

    /// The stream as a whole.
    stream {
        Must REPLY = "winclaw.stream.reply", Page(ENDPOINTS), Wire,
            "A task is answered with 200 and the media type `text/event-stream`.";
        Must DATA_LINES = "winclaw.stream.data-lines", Example(PYTHON), Wire,
            "Each event is one line that begins with `data: ` and holds a JSON object with a `type`, and nothing else.";
        Should BLANK_LINES = "winclaw.stream.blank-lines", Field, Wire,
            "A blank line follows each event, so that a standard SSE parser reads it.";
        Must ENCODING = "winclaw.stream.encoding", Example(PYTHON), Wire,
            "The JSON is ASCII, or it is declared `charset=utf-8` and has U+0085, U+2028 and U+2029 escaped.";
        Must COMPRESSION = "winclaw.stream.compression", Example(CURL), Wire,
            "A stream is compressed only if the request asks for that.";
        Must OPENING = "winclaw.stream.opening", Page(EVENTS), Wire,
            "A stream opens with one `task` event and then one `connection` event.";
        Must ENDING = "winclaw.stream.ending", Page(EVENTS), Wire,
            "One `done` or `error` ends a task that was not cancelled; no event follows it, and the reply ends.";
        Must LIVE = "winclaw.stream.live", Page(WORKFLOW), Wire,
            "Events arrive as they happen, not when the task is over.";
        Must SEPARATE = "winclaw.stream.separate", Page(EVENTS), Wire,
            "Tasks that run side by side each get their own events.";
        Should LONG = "winclaw.stream.long", Field, Wire,
            "A tool result of a megabyte, and an answer in thousands of pieces, arrive whole.";
    }

    /// Each kind of event.
    event {
        Must TASK = "winclaw.event.task", Page(EVENTS), Wire,
            "`task` holds `topic_id`, `conversation_id`, `user_message_id` and `request_id`.";
        Must CONNECTION = "winclaw.event.connection", Page(EVENTS), Wire,
            "`connection` holds a `status`.";
        Must CONTENT = "winclaw.event.content", Page(EVENTS), Wire,
            "`content` events hold increments, in order: on a scripted host they add up to the `content` of `done`.";
        Should CONTENT_SUM = "winclaw.event.content-sum", Page(EVENTS), Wire,
            "The `content` events of any task add up to the `content` of `done`.";
        Must REASONING = "winclaw.event.reasoning", Page(EVENTS), Wire,
            "Reasoning comes as the `content` of `reasoning` events, and is no part of the answer.";
        Must TOOL = "winclaw.event.tool", Page(EVENTS), Wire,
            "A use of a tool comes as a `tool_call` and then a `tool_result`.";
        Must DONE = "winclaw.event.done", Page(EVENTS), Wire,
            "`done` holds the whole answer as `content`, and an `assistant_message_id`.";
        Must ERROR = "winclaw.event.error", Page(EVENTS), Wire,
            "A task that fails ends with an `error` event that has its text in `message` or `error`.";
        Should ERROR_FIELDS = "winclaw.event.error-fields", Example(PYTHON), Wire,
            "An `error` event has its text in both `message` and `error`.";
    }

    /// Ids.
    ids {
        Must REQUEST = "winclaw.ids.request", Page(FIELDS), Wire,
            "A `request_id` of the caller's comes back unchanged in `task`.";
        Must FRESH = "winclaw.ids.fresh", Page(FIELDS), Wire,
            "Each task gets new message ids, and a new request id and conversation unless it names them.";
        Should TOPIC = "winclaw.ids.topic", Page(FIELDS), Wire,
            "A task that names no topic and no conversation gets a new topic.";
    }

    /// Conversations.
    conversation {
        Must IDS = "winclaw.conversation.ids", Page(FOLLOW_UP), Wire,
            "The ids of a topic or conversation that is continued come back in `task`.";
        Must MEMORY = "winclaw.conversation.memory", Example(FOLLOW_UP), Wire,
            "A task sees the earlier turns of its own conversation, and of no other.";
        Must INCLUDE_HISTORY = "winclaw.conversation.include-history", Page(FIELDS), Wire,
            "`include_history: false` keeps the earlier turns from `rag`, and from no other engine.";
        Should RESTART = "winclaw.conversation.restart", Field, Spawn,
            "A conversation can be continued after a restart, with its earlier turns.";
    }

    /// What the app keeps.
    history {
        Must MESSAGES = "winclaw.history.messages", Page(HISTORY), Control,
            "The user's message is saved at once, and the assistant's at `done`, each under the id from the stream.";
        Must ERRORS = "winclaw.history.errors", Page(HISTORY), Control,
            "A task that fails leaves a message whose metadata has `status: error`.";
        Must DETAILS = "winclaw.history.details", Page(HISTORY), Control,
            "The conversation keeps its title, and the user's message the task's metadata.";
        Must RESTART = "winclaw.history.restart", Page(HISTORY), Spawn,
            "What has been saved in the history is still there after a stop or a kill.";
    }

    /// `POST …/cancel`.
    cancel {
        Must REPLY = "winclaw.cancel.reply", Page(CANCEL), Wire,
            "Cancelling a running task replies `success: true` with its `request_id`.";
        Must STOPS = "winclaw.cancel.stops", Page(CANCEL), Wire,
            "A cancelled task does no more work, and its stream ends soon.";
        Must ONLY_NAMED = "winclaw.cancel.only-named", Page(CANCEL), Wire,
            "A cancel touches no task but the one that it names.";
        Should RACE = "winclaw.cancel.race", Field, Wire,
            "A cancel that comes twice, or just as the task ends, leaves one last event at most.";
        Should MALFORMED = "winclaw.cancel.malformed", Field, Wire,
            "A cancel without a `request_id` gets a 4xx or `success: false`.";
    }

    /// Generated sequences, which look for what no single rule thought of.
    generated {
        Must SEQUENCES = "winclaw.generated.sequences", Page(ENDPOINTS), Wire,
            "In any sequence of tasks and cancels across conversations, each stream is one that the other rules allow.";
    }
}
