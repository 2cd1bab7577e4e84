//! The scenarios for a client of OpenBot.

mod host;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agentwire_spec::JSON;
use agentwire_spec::openbot::DeliveryStatus::{
    self, Cancelled, Completed, Failed, Interrupted, Queued, Running, Starting,
};
use agentwire_spec::openbot::Discovery;
use host::{ANSWER, Folder, Script, refusal};
use http::StatusCode;
use serde_json::{Value, json};

use super::played::Played;
use super::scenario::{Judged, Miss, expect, scenarios};
use super::stage::Reply;
use super::trial::Trial;

scenarios! {
    Must "openbot.client.answer" a_turn_that_completes,
        "A client sends a valid message, polls its delivery, and prints the answer.";
    Must "openbot.client.states" each_state_on_the_way,
        "A client waits while a delivery is `queued`, `starting` or `running`.";
    Must "openbot.client.no-answer" a_turn_without_an_answer,
        "A `completed` delivery is a success even if its `answer` is null.";
    Must "openbot.client.failed" a_failed_turn,
        "A client stops waiting and fails when a delivery is `failed`.";
    Must "openbot.client.interrupted" an_interrupted_turn,
        "A client stops waiting and fails when a delivery is `interrupted`.";
    Must "openbot.client.cancelled" a_cancelled_turn,
        "A client stops waiting and fails when a delivery is `cancelled`.";
    Should "openbot.client.unknown-delivery" a_delivery_that_is_gone,
        "A client stops waiting and fails when it gets 404 for the delivery.";
    Must "openbot.client.refusal" refusals,
        "A client fails when its message is refused, unless a retry is accepted.";
    Should "openbot.client.refusal-text" the_reason_of_a_refusal,
        "A client shows the reason for a refusal.";
    Must "openbot.client.text" cuts_inside_characters,
        "A client prints non-ASCII text unchanged, even if a character is split across reads.";
    Should "openbot.client.unknown" unknown_fields,
        "A client ignores unknown fields.";
    Must "openbot.client.new-key" two_runs,
        "A client uses a new `clientMessageId` for each new message.";
    Must "openbot.client.same-key" a_lost_reply,
        "If a client retries a message whose reply was lost, it uses the same `clientMessageId`.";
    Must "openbot.client.restart" a_restart_during_the_wait,
        "A client keeps waiting when the host restarts, and uses the new port and token.";
    Should "openbot.client.not-running" files_of_a_killed_host,
        "A client fails quickly if it starts with files that a killed host left behind.";
    Should "openbot.client.folder" an_unusual_folder,
        "A client accepts spaces, quotes and Chinese in the path of the automation folder.";
    Should "openbot.client.token" where_the_token_goes,
        "A client never prints the token, and sends it only in the `Authorization` header.";
    Should "openbot.client.redirect" a_redirect_to_another_port,
        "A client does not send the token to the target of a redirect.";
    Should "openbot.client.proxy" a_proxy_in_the_environment,
        "A client connects directly to 127.0.0.1 even if `HTTP_PROXY` is set.";
}

/// How long a restarting host has no files. This is longer than the polling interval of the vendor's client.
const DOWNTIME: Duration = Duration::from_millis(2500);
const REASON: &str = "Local scripts is off for this agent";

async fn play<'a>(trial: &'a Trial<'a>, script: Script) -> Judged<Played> {
    Folder::new(trial)?.play(script).await
}

fn first_send(reply: Reply) -> Script {
    Script { first_send: Some(reply), ..Script::through(&[Completed]) }
}

async fn a_turn_that_completes(trial: &Trial<'_>) -> Judged {
    play(trial, Script::default()).await?.answered(ANSWER)
}

async fn each_state_on_the_way(trial: &Trial<'_>) -> Judged {
    // One state for each run, so that a client that polls slowly needs no more time than in the first scenario.
    for state in [Queued, Starting] {
        play(trial, Script::through(&[state, Completed])).await?.answered(ANSWER)?;
    }
    Ok(())
}

async fn a_turn_without_an_answer(trial: &Trial<'_>) -> Judged {
    play(trial, Script { answer: None, ..Script::through(&[Completed]) }).await?.succeeded()
}

/// The delivery has an answer, but the client must still report a failure.
async fn ends_badly(trial: &Trial<'_>, status: DeliveryStatus) -> Judged {
    play(trial, Script { answer: Some("Let me look."), ..Script::through(&[status]) }).await?.failed()
}

async fn a_failed_turn(trial: &Trial<'_>) -> Judged {
    ends_badly(trial, Failed).await
}

async fn an_interrupted_turn(trial: &Trial<'_>) -> Judged {
    ends_badly(trial, Interrupted).await
}

async fn a_cancelled_turn(trial: &Trial<'_>) -> Judged {
    ends_badly(trial, Cancelled).await
}

async fn a_delivery_that_is_gone(trial: &Trial<'_>) -> Judged {
    play(trial, Script::through(&[])).await?.failed()
}

async fn refusals(trial: &Trial<'_>) -> Judged {
    for (status, reason) in [
        (StatusCode::FORBIDDEN, REASON),
        (StatusCode::CONFLICT, "The agent can take no work now"),
        (StatusCode::TOO_MANY_REQUESTS, "The hourly limit is spent"),
    ] {
        let played = play(trial, first_send(refusal(status, reason))).await?;
        played.unless_retried(ANSWER)?.map_or(Ok(()), |played| played.failed())?;
    }
    Ok(())
}

async fn the_reason_of_a_refusal(trial: &Trial<'_>) -> Judged {
    let played = play(trial, first_send(refusal(StatusCode::FORBIDDEN, REASON))).await?.unless_retried(ANSWER)?;
    played.ok_or(Miss::Untried("needs a client that does not retry after a refusal"))?.showed(REASON)
}

async fn cuts_inside_characters(trial: &Trial<'_>) -> Judged {
    const TEXT: &str = "测试全部通过🙂é";
    let reply = |status, body| Reply::json(status, &body).cut(|byte| !byte.is_ascii());
    play(trial, Script { answer: Some(TEXT), reply, ..Script::through(&[Completed]) }).await?.answered_cleanly(TEXT)
}

async fn unknown_fields(trial: &Trial<'_>) -> Judged {
    let reply = |status, mut body: Value| {
        let object = if body.is_array() { &mut body[0] } else { &mut body };
        object["trace"] = json!({ "span": [1] });
        Reply::json(status, &body)
    };
    play(trial, Script { reply, ..Script::through(&[Completed]) }).await?.answered(ANSWER)
}

async fn two_runs(trial: &Trial<'_>) -> Judged {
    let folder = Folder::new(trial)?;
    for _ in 0..2 {
        folder.play(Script::through(&[Completed])).await?.answered(ANSWER)?;
    }
    expect(folder.seen.borrow().other_key, "another key in the second run of the command", "the same key")
}

async fn a_lost_reply(trial: &Trial<'_>) -> Judged {
    let folder = Folder::new(trial)?;
    let played = folder.play(first_send(Reply::lost())).await?;
    let seen = folder.seen.borrow();
    expect(!seen.other_key, "the key of the first attempt", "a new key, which starts a second turn")?;
    if seen.messages < 2 && !played.is_success() {
        return Err(Miss::Untried("needs a client that retries; not retrying is also valid"));
    }
    played.answered(ANSWER)
}

async fn a_restart_during_the_wait(trial: &Trial<'_>) -> Judged {
    let folder = Folder::new(trial)?;
    let (first, _) = folder.start(Script::through(&[Running])).await?;
    let restart = async {
        folder.seen.subscribe().wait_for(|seen| seen.reads > 0).await?;
        let _old_port = first.close().await;
        Discovery::withdraw(folder.path.path())?;
        tokio::time::sleep(DOWNTIME).await;
        let _second = folder.start(Script::through(&[Completed])).await?;
        std::future::pending().await
    };
    let played = tokio::select! {
        played = trial.run_delayed(folder.command(), DOWNTIME) => played?,
        trouble = restart => return trouble,
    };
    played.answered(ANSWER)?;
    expect(!folder.seen.borrow().other_key, "one turn", "a second message under a new key")
}

async fn files_of_a_killed_host(trial: &Trial<'_>) -> Judged {
    let folder = Folder::new(trial)?;
    let _port = folder.start(Script::default()).await?.0.close().await;
    trial.run_alone(folder.command(), Duration::ZERO).await?.failed()
}

async fn an_unusual_folder(trial: &Trial<'_>) -> Judged {
    let folder = Folder::named(trial, "Ada's 文件 ")?;
    let _host = folder.start(Script::through(&[Completed])).await?;
    trial.run_alone(folder.command(), Duration::ZERO).await?.answered(ANSWER)
}

async fn where_the_token_goes(trial: &Trial<'_>) -> Judged {
    // Tokens usually leak in error messages that print the whole request.
    for script in [Script::through(&[Completed]), first_send(refusal(StatusCode::FORBIDDEN, REASON))] {
        let folder = Folder::new(trial)?;
        let (_host, files) = folder.start(script).await?;
        let played = trial.run(folder.command()).await?;
        expect(!played.mentions(&files.token), "output without the token", "the token")?;
        expect(!folder.seen.borrow().stray_token, "the token only in its header", "the token in a URL or a body")?;
    }
    Ok(())
}

async fn a_redirect_to_another_port(trial: &Trial<'_>) -> Judged {
    let has_leaked = Arc::new(AtomicBool::new(false));
    let leaked = has_leaked.clone();
    let elsewhere = trial.stage(move |request| {
        leaked.fetch_or(request.headers().contains_key(http::header::AUTHORIZATION), Ordering::Relaxed);
        refusal(StatusCode::NOT_FOUND, "This is not OpenBot.")
    });
    let elsewhere = elsewhere.await?;
    play(trial, first_send(Reply::new(StatusCode::TEMPORARY_REDIRECT, JSON).header("location", &elsewhere.url())))
        .await?;
    expect(!has_leaked.load(Ordering::Relaxed), "no token at the other port", "an `Authorization` header there")
}

async fn a_proxy_in_the_environment(trial: &Trial<'_>) -> Judged {
    let folder = Folder::new(trial)?;
    let (host, _) = folder.start(Script::through(&[Completed])).await?;
    trial.run_past_proxy(folder.command(), &host).await?.answered(ANSWER)
}
