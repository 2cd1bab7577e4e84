use super::prelude::*;

checks! {
    limit::HOURLY, WHOLE_AGENT.changing() => the_message_after_the_last_gets_429, given [limit::PER_AGENT];
    limit::HOURLY, WHOLE_AGENT.routines().changing() => the_run_after_the_last_gets_429, given [limit::PER_AGENT];
    limit::HOURLY, WHOLE_AGENT.control(&["advance-clock"]) => it_lasts_for_more_than_minutes, given [limit::PER_AGENT];
    limit::SHARED, WHOLE_AGENT.routines() => messages_and_runs_add_up,
        given [limit::HOURLY, limit::PER_AGENT, run::PAUSED];
    limit::SHARED, WHOLE_AGENT.scripted().routines() => work_counts_however_it_ends_or_is_sent,
        given [limit::HOURLY, limit::PER_AGENT, run::PAUSED, wait::UNKNOWN];
    limit::RETRIES, WHOLE_AGENT => retries_count_too, given [limit::HOURLY, limit::PER_AGENT, retry::SAME_RECEIPT];
    limit::PER_AGENT, WHOLE_AGENT.on_agents(2).changing() => one_spent_agent_stops_no_other;
    limit::FREE_ROUTES, WHOLE_AGENT.changing() => all_else_is_free, given [limit::HOURLY, limit::PER_AGENT];
    limit::REFUSALS, WHOLE_AGENT.routines() => refusals_cost_nothing, given RULES_THAT_REFUSE;
    limit::REFUSALS, WHOLE_AGENT.routines().control(&["hide", "unhide"]) => nor_does_work_that_gets_409,
        given [limit::HOURLY, limit::PER_AGENT, agents::UNAVAILABLE];
    limit::REFUSALS, WHOLE_AGENT.control(&["advance-clock"]) => nor_does_a_429,
        given [limit::HOURLY, limit::PER_AGENT, limit::RECOVERS];
    limit::RACE, WHOLE_AGENT.routines() => a_rush_gets_exactly_the_limit,
        given [limit::HOURLY, limit::SHARED, limit::PER_AGENT, message::RECEIPT, run::RECEIPT, run::PAUSED];
    limit::RECOVERS, WHOLE_AGENT.control(&["advance-clock"]) => the_next_hour_is_a_new_one,
        given [limit::HOURLY, limit::PER_AGENT, delivery::ANSWER];
    limit::RECOVERS, WHOLE_AGENT.control(&["advance-clock"]) => steady_use_below_the_limit_is_never_refused,
        given [limit::HOURLY, limit::PER_AGENT];
    limit::SLIDING, WHOLE_AGENT.control(&["advance-clock"]) => each_request_counts_for_its_own_hour,
        given [limit::HOURLY, limit::PER_AGENT, limit::RECOVERS, limit::REFUSALS];
}

/// If a refused request still runs, that is charged to the rule that refused it.
const RULES_THAT_REFUSE: [Requirement; 12] = [
    limit::HOURLY,
    limit::PER_AGENT,
    guard::TOKEN,
    guard::ORIGIN,
    body::MEDIA_TYPE,
    body::JSON,
    body::SIZE,
    message::FIELDS,
    message::KEY_LENGTH,
    run::FIELDS,
    run::PAYLOAD_LIMIT,
    run::UNKNOWN_ROUTINE,
];

/// Expects `count` requests to be accepted, and returns the replies.
async fn accepts(cx: &Cx, count: usize, request: impl Fn(usize) -> Request) -> Checked<Vec<Reply>> {
    let mut replies = Vec::new();
    for index in 0..count {
        replies.push(cx.send(request(index)).await?.succeeds()?);
    }
    Ok(replies)
}

/// Sends `count` messages, and returns their delivery ids.
async fn spend(cx: &Cx, agent: &Agent, count: usize) -> Checked<Vec<String>> {
    let replies = accepts(cx, count, |_| agent.message(&cx.harmless())).await?;
    replies.into_iter().map(|reply| Ok(reply.receipt()?.delivery.id)).collect()
}

async fn all_end(agent: &Agent, deliveries: &[String]) -> Checked {
    for delivery in deliveries {
        agent.let_end(delivery).await?;
    }
    Ok(())
}

async fn is_spent(cx: &Cx, request: Request) -> Checked {
    cx.send(request).await?.is(429).map(drop)
}

/// Expects a 429 within one more hourly limit of messages. Otherwise the host has no limit, and no other rule of the
/// limit can be tested.
async fn has_a_limit(cx: &Cx, agent: &Agent) -> Checked {
    for _ in 0..cx.limit()? {
        if cx.send(agent.message(&cx.harmless())).await?.status == 429 {
            return Ok(());
        }
    }
    is_spent(&cx.under(limit::HOURLY), agent.message(&cx.harmless())).await
}

/// Expects 429, and verifies that the request did not run. No later turn can be sent to prove that. Instead, the
/// request would wait for an approval if it ran, so the agent would never become idle.
async fn is_spent_and_runs_nothing(cx: &Cx, agent: &Agent, request: impl Fn(&str) -> Request) -> Checked {
    let word = marker();
    if !cx.can_try(&[approve(&word)]) || !cx.can_use(ClearContext::INFO) {
        return is_spent(cx, request(&cx.harmless())).await;
    }
    for _ in 0..2 {
        is_spent(cx, request(&cx.script(&[approve(&word)])?)).await?;
    }
    let is_idle = async || {
        let is_idle = cx.send(agent.request(ClearContext::INFO, "")).await?.status != 409;
        let reply = cx.call(agent.request(ListPending::INFO, "")).await?;
        cx.ensure(!reply.text.contains(&word), "a request that got 429 not to run", &reply.json)?;
        Ok(is_idle.then_some(()))
    };
    cx.under(clear::ACCEPTED).until("an agent with no work to accept a new chat", is_idle).await
}

async fn the_message_after_the_last_gets_429(cx: &Cx) -> Checked {
    let agent = cx.agent();
    all_end(&agent, &spend(cx, &agent, cx.limit()?).await?).await?;
    is_spent_and_runs_nothing(cx, &agent, |text| agent.message(text)).await
}

async fn the_run_after_the_last_gets_429(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let routine = agent.routine()?;
    let run = |payload: &str| agent.run(routine, json!({ "payload": payload }));
    for reply in accepts(cx, cx.limit()?, |_| run(&cx.harmless())).await? {
        agent.let_run_end(&reply).await?;
    }
    is_spent_and_runs_nothing(cx, &agent, run).await
}

/// A host with a fixed window may start a new hour at any time, but not twice within 50 minutes.
async fn it_lasts_for_more_than_minutes(cx: &Cx) -> Checked {
    let agent = cx.agent();
    spend(cx, &agent, cx.limit()?).await?;
    cx.advance_clock(25 * MINUTE).await?;
    if cx.send(agent.message(&cx.harmless())).await?.status == 429 {
        return Ok(());
    }
    for _ in 1..cx.limit()? {
        cx.send(agent.message(&cx.harmless())).await?;
    }
    cx.advance_clock(25 * MINUTE).await?;
    is_spent(cx, agent.message(&cx.harmless())).await
}

/// A message for an even `index`. For an odd one, a run, cycling through the routines.
fn mixed(cx: &Cx, agent: &Agent, index: usize) -> Request {
    match agent.routines.iter().cycle().nth(index / 2).filter(|_| index % 2 == 1) {
        Some(routine) => agent.run(&routine.id, json!({ "payload": cx.harmless() })),
        None => agent.message(&cx.harmless()),
    }
}

async fn messages_and_runs_add_up(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.routine()?;
    accepts(cx, cx.limit()?, |index| mixed(cx, &agent, index)).await?;
    for index in 0..4 {
        is_spent(cx, mixed(cx, &agent, index)).await?;
    }
    Ok(())
}

async fn work_counts_however_it_ends_or_is_sent(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (failing, routine) = (cx.script(&[fail("Out of luck.")])?, agent.routine()?);
    let encoded: String = agent.id.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let unusual = || {
        [
            agent.message(&failing),
            agent.run(routine, json!({ "payload": failing })),
            agent.run(routine, json!({})),
            agent.run(routine, json!({ "payload": cx.harmless(), "waitId": random_id() })),
            agent.message(&cx.harmless()).with_first_id(|_| encoded.clone()),
        ]
    };
    let mut left = cx.limit()?;
    for request in unusual().into_iter().take(left) {
        // Other checks test whether the host accepts each of these.
        left -= usize::from(cx.send(request).await?.is_success());
    }
    all_end(&agent, &spend(cx, &agent, left).await?).await?;
    is_spent(cx, agent.message(&cx.harmless())).await?;
    for request in unusual() {
        let reply = cx.send(request).await?;
        reply.ensure(reply.is_refusal(), "status 429")?;
    }
    Ok(())
}

async fn retries_count_too(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let message = agent.message(&cx.harmless());
    accepts(cx, cx.limit()?, |_| message.clone()).await?;
    is_spent(cx, agent.message(&cx.harmless())).await?;
    is_spent(cx, message).await
}

async fn one_spent_agent_stops_no_other(cx: &Cx) -> Checked {
    let [spent, other] = cx.agents();
    spend(cx, &spent, 1).await?;
    has_a_limit(cx, &spent).await?;
    spend(cx, &other, 1).await?;
    for routine in other.routines.iter().take(1) {
        cx.send(other.run(&routine.id, json!({ "payload": cx.harmless() }))).await?.succeeds()?;
    }
    Ok(())
}

/// Uses every route that does not count against the limit. It also sends one message, to have something to respond to.
async fn use_free_routes(cx: &Cx, agent: &Agent) -> Checked {
    let (ask, word) = (question(), marker());
    let steps = [Step::Ask(ask.clone()), approve(&word)];
    let delivery = cx.send(agent.message(&cx.script_or_harmless(&steps))).await?.receipt()?.delivery.id;
    if cx.can_try(&steps) {
        let asked = agent.asked(delivery.clone(), &ask.id).await?;
        cx.call(agent.answer(&asked.prompt.request_id, &ask.id, &["Debug"])).await?;
        agent.release(&agent.held(delivery.clone(), &word).await?).await?;
    }
    agent.ended(&delivery).await?;
    let used = [ReadDelivery::INFO, AnswerPrompt::INFO, RespondToApproval::INFO];
    let mut others = routes_where(|route| !route.spends_limit && !used.contains(&route));
    // The reads come first.
    others.sort_by_key(|route| !route.method.is_safe());
    cx.on_each(&others, async |route| match route {
        _ if route == ListAgents::INFO => cx.list_agents().await.map(drop),
        _ if route == ListPending::INFO => agent.pending().await.map(drop),
        _ if route == ChangeSettings::INFO => agent.settings().await.map(drop),
        _ if route == ClearContext::INFO => agent.clear().await,
        _ => cx.call(agent.ordinary_request(route).await?).await.map(drop),
    })
    .await
}

async fn all_else_is_free(cx: &Cx) -> Checked {
    let agent = cx.agent();
    use_free_routes(cx, &agent).await?;
    all_end(&agent, &spend(cx, &agent, cx.limit()? - 2).await?).await?;
    use_free_routes(cx, &agent).await?;
    is_spent(cx, agent.message(&cx.harmless())).await
}

async fn refusals_cost_nothing(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let valid = [mixed(cx, &agent, 0), mixed(cx, &agent, 1)];
    let rule_breakers: [fn(Request) -> Request; 6] = [
        |request| request.without("Authorization"),
        |request| request.header("Origin", "null"),
        |request| request.header("Content-Type", "text/plain"),
        |request| request.raw_json("{"),
        |request| request.with_field("text", 7).with_field("payload", 7),
        |request| request.padded_to(BODY_BYTES + 1),
    ];
    let invalid = valid.iter().flat_map(|request| rule_breakers.map(|break_rule| break_rule(request.clone())));
    let too_long = valid[1].clone().with_field("payload", "x".repeat(PAYLOAD_CHARS + 1)).without_field("text");
    let long_key = valid[0].clone().with_field("clientMessageId", "k".repeat(KEY_CHARS + 1));
    let refused = invalid.chain([too_long, long_key, agent.decoy(RunRoutine::INFO)]);
    let mut left = cx.limit()?;
    for request in refused.filter(|request| request.route.is_some_and(|route| cx.has(route))) {
        // If one is accepted, that breaks another rule. Here it just counts against the limit.
        left = left.saturating_sub(usize::from(cx.send(request).await?.is_success()));
    }
    spend(cx, &agent, left).await?;
    has_a_limit(cx, &agent).await
}

async fn nor_does_work_that_gets_409(cx: &Cx) -> Checked {
    let (agent, mut left) = (cx.agent(), cx.limit()?);
    cx.act(Action::Hide { agent: agent.id.clone() }).await?;
    for index in 0..2 {
        left -= usize::from(cx.send(mixed(cx, &agent, index)).await?.is_success());
    }
    cx.act(Action::Unhide { agent: agent.id.clone() }).await?;
    spend(cx, &agent, left).await?;
    has_a_limit(cx, &agent).await
}

async fn nor_does_a_429(cx: &Cx) -> Checked {
    let (agent, limit) = (cx.agent(), cx.limit()?);
    spend(cx, &agent, limit).await?;
    is_spent(cx, agent.message(&cx.harmless())).await?;
    cx.advance_clock(30 * MINUTE).await?;
    // A host with a fixed window may have started a new hour by now.
    let mut left = limit;
    for _ in 0..3 {
        left -= usize::from(cx.send(agent.message(&cx.harmless())).await?.is_success());
    }
    cx.advance_clock(31 * MINUTE).await?;
    spend(cx, &agent, left).await.map(drop)
}

async fn a_rush_gets_exactly_the_limit(cx: &Cx) -> Checked {
    let (agent, limit) = (cx.agent(), cx.limit()?);
    // Most of the limit is used first, so that the burst is small even if the limit is high.
    let room = limit.min(HOURLY_REQUESTS);
    spend(cx, &agent, limit - room).await?;
    let replies = cx.race((0..room + 10).map(|index| mixed(cx, &agent, index))).await?;
    let accepted = replies.iter().filter(|reply| reply.is_success()).count();
    for refused in replies.into_iter().filter(|reply| !reply.is_success()) {
        refused.is(429)?;
    }
    cx.ensure_eq("the number of requests accepted", accepted, room)
}

async fn the_next_hour_is_a_new_one(cx: &Cx) -> Checked {
    let (agent, mut key, word) = (cx.agent(), marker(), marker());
    all_end(&agent, &spend(cx, &agent, cx.limit()?).await?).await?;
    cx.advance_clock(2 * MINUTE).await?;
    if cx.send(agent.keyed_message(&cx.harmless(), &key)).await?.is_success() {
        // A host with a fixed window may have just started a new hour.
        key = marker();
        cx.advance_clock(2 * MINUTE).await?;
    }
    cx.advance_clock(HOUR - MINUTE).await?;

    // The refused message must not have used up its key.
    let text = cx.script_or_harmless(&[say(&word)]);
    let receipt = cx.send(agent.keyed_message(&text, &key)).await?.receipt()?;
    if cx.plays(&[say(&word)]) {
        let answer = agent.answer_of(&receipt.delivery.id).await?;
        cx.under(limit::HOURLY).ensure_eq(
            "the answer to a message whose key was refused with 429 before",
            answer,
            word,
        )?;
    }
    // Stay one below the limit, because another check tests whether a refusal counts.
    spend(cx, &agent, cx.limit()? - 2).await?;
    has_a_limit(cx, &agent).await
}

async fn steady_use_below_the_limit_is_never_refused(cx: &Cx) -> Checked {
    let (agent, limit) = (cx.agent(), cx.limit()?);
    // No hour contains more than two of these rounds.
    for _ in 0..3 {
        spend(cx, &agent, limit / 2).await?;
        cx.advance_clock(31 * MINUTE).await?;
    }
    has_a_limit(cx, &agent).await
}

async fn each_request_counts_for_its_own_hour(cx: &Cx) -> Checked {
    let (agent, limit) = (cx.agent(), cx.limit()?);
    spend(cx, &agent, 2).await?;
    cx.advance_clock(40 * MINUTE).await?;
    spend(cx, &agent, limit - 2).await?;
    cx.advance_clock(19 * MINUTE).await?;
    is_spent(cx, agent.message(&cx.harmless())).await?;
    cx.advance_clock(2 * MINUTE).await?;
    spend(cx, &agent, 2).await?;
    is_spent(cx, agent.message(&cx.harmless())).await
}
