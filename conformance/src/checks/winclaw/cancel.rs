use std::time::{Duration, Instant};

use agentwire_spec::control::Role;
use futures_util::future::{join, try_join};
use tokio::time::sleep;

use super::prelude::*;

const NAMED: [Requirement; 5] = [cancel::REPLY, stream::ENDING, event::DONE, ids::FRESH, ids::REQUEST];

checks! {
    cancel::REPLY, ROUTE => the_route_exists;
    cancel::REPLY, SCRIPTED => a_task_can_be_cancelled_as_soon_as_it_is_known, given [request::DEFAULTS];
    cancel::REPLY, SCRIPTED.disposable() => a_task_can_be_cancelled_by_the_callers_id,
        given [request::DEFAULTS, ids::REQUEST];
    cancel::REPLY, SCRIPTED.disposable() => so_can_a_follow_up_and_a_task_for_rag, given [request::DEFAULTS];
    cancel::REPLY, SCRIPTED.disposable() => many_later_tasks_do_not_make_the_host_lose_one,
        given [request::DEFAULTS, ids::FRESH];
    cancel::STOPS, SCRIPTED => a_sleeping_task_stops, given [stream::ENDING];
    cancel::STOPS, SCRIPTED.disposable() => a_talking_task_stops, given [stream::ENDING];
    cancel::STOPS, SCRIPTED.control(&["conversation-history"]) => it_does_not_go_on_unseen,
        given [stream::ENDING];
    cancel::ONLY_NAMED, SCRIPTED.disposable() => other_tasks_go_on, given NAMED;
    cancel::ONLY_NAMED, SCRIPTED.disposable() => so_does_its_conversation, given NAMED;
    cancel::ONLY_NAMED, SCRIPTED.disposable() => it_finds_the_older_of_two_in_one_conversation,
        given [cancel::REPLY, cancel::STOPS, ids::FRESH];
    cancel::RACE, SCRIPTED.disposable() => cancels_at_awkward_moments_do_no_harm, given [request::DEFAULTS];
    cancel::MALFORMED, NOTHING.disposable() => a_cancel_of_nothing_does_not_succeed;
}

// Only a script can keep a task running. Any other task may end before the cancel arrives, and then any reply is valid.

async fn a_task_can_be_cancelled_as_soon_as_it_is_known(cx: &Cx) -> Checked {
    let (_stream, ids) = cx.hold_task("", json!({})).await?;
    cx.confirms_cancel(cx.send_cancel(&ids.request_id).await?, &ids.request_id)
}

async fn a_task_can_be_cancelled_by_the_callers_id(cx: &Cx) -> Checked {
    let id = format!("Nightly/Report 报告_{}", marker());
    let _task = cx.hold_task("", json!({ "request_id": id })).await?;
    cx.confirms_cancel(cx.send_cancel(&id).await?, &id)
}

async fn so_can_a_follow_up_and_a_task_for_rag(cx: &Cx) -> Checked {
    let can_be_cancelled = async |fields| {
        let (mut stream, ids) = cx.hold_task("", fields).await?;
        cx.cancel(&mut stream, &ids.request_id).await
    };
    can_be_cancelled(continuing(&cx.plain_conversation().await?)).await?;
    cx.on_rag(can_be_cancelled).await
}

async fn many_later_tasks_do_not_make_the_host_lose_one(cx: &Cx) -> Checked {
    if cx.tasks_take_turns().await {
        return skip(CONCURRENT_TASKS);
    }
    let (mut stream, ids) = cx.hold_task("", json!({})).await?;
    cx.many_tasks().await?;
    cx.cancel(&mut stream, &ids.request_id).await
}

async fn a_sleeping_task_stops(cx: &Cx) -> Checked {
    let too_late = marker();
    let (mut stream, ids) = cx.hold_task(&too_late, json!({})).await?;
    cx.cancel(&mut stream, &ids.request_id).await?;
    let said = stream.content() + &quote(&stream.last());
    cx.ensure(!said.contains(&too_late), "no output from after the cancel", stream.last())
}

async fn a_talking_task_stops(cx: &Cx) -> Checked {
    let for_ever = repeat(100_000, [say("more and more "), Step::Sleep(5)]);
    let (mut stream, ids) = cx.hold(cx.scripted_task(&[for_ever], json!({}))?).await?;
    stream.read_until(stream::LIVE, "`content` while the task runs", |events| events.len() > 3).await?;
    cx.cancel(&mut stream, &ids.request_id).await
}

async fn it_does_not_go_on_unseen(cx: &Cx) -> Checked {
    let too_late = marker();
    let mut millis = 40;
    let ids = loop {
        let (mut stream, ids) = cx.hold(cx.scripted_task(&[Step::Sleep(millis), say(&too_late)], json!({}))?).await?;
        let began = Instant::now();
        cx.send_cancel(&ids.request_id).await?;
        let was_in_time = began.elapsed().as_millis() < u128::from(millis / 2);
        stream.ends_after_cancel().await?;
        if was_in_time && !stream.content().contains(&too_late) {
            break ids;
        }
        millis *= 4;
        if u128::from(millis) > cx.run.options.timeout.as_millis() / 2 {
            return skip("needs a host that cancels a task sooner");
        }
    };
    // When this longer task has ended, the cancelled task would have ended too if it had continued.
    cx.task_says(&[Step::Sleep(2 * millis), say("Later.")], json!({})).await?;
    let messages = super::history::history(cx, &ids).await?.messages;
    let has_gone_on = messages.iter().any(|it| it.role != Role::User && it.content.contains(&too_late));
    cx.ensure(!has_gone_on, "no output from after the cancel in the history", messages.last())
}

async fn other_tasks_go_on(cx: &Cx) -> Checked {
    let (stem, finished) = (marker(), cx.plain_conversation().await?);
    let cancel_other_ids = async || {
        for id in
            [&random_id(), &finished.request_id, &stem[..stem.len() - 1], &stem.to_uppercase(), "", "%", "constructor"]
        {
            cx.send_cancel(id).await?;
        }
        cx.send(cx.cancel_request(json!({}))).await.map(drop)
    };
    if cx.tasks_take_turns().await {
        cx.leave_untried(CONCURRENT_TASKS);
        let (mut only, ids) = cx.hold_task("", json!({ "request_id": stem })).await?;
        cancel_other_ids().await?;
        return cx.cancel(&mut only, &ids.request_id).await;
    }
    let (mut before, before_ids) = cx.hold_task("", json!({ "request_id": format!("{stem}-1") })).await?;
    let (mut named, named_ids) =
        cx.hold_task("", json!({ "request_id": stem, "topic_id": before_ids.topic_id })).await?;
    let (mut after, after_ids) = cx.hold_task("", json!({})).await?;

    cancel_other_ids().await?;
    // A successful cancel proves that a task was still running. The middle task goes first, as it is neither oldest nor
    // newest.
    for (stream, ids) in [(&mut named, named_ids), (&mut before, before_ids), (&mut after, after_ids)] {
        cx.confirms_cancel(cx.send_cancel(&ids.request_id).await?, &ids.request_id)?;
        stream.ends_after_cancel().await?;
    }
    // A host may confirm every cancel, so also verify that one more task survives the cancels and completes.
    let mut survivor = cx.open(cx.scripted_task(&[Step::Sleep(100), say("Still here.")], json!({}))?).await?;
    survivor.ids().await?;
    let (mut doomed, ids) = cx.hold_task("", json!({})).await?;
    cx.send_cancel(&random_id()).await?;
    cx.cancel(&mut doomed, &ids.request_id).await?;
    cx.finish(&mut survivor).await?;
    cx.ensure(
        matches!(survivor.last(), Some(Event::Done(_))),
        "a task that was not cancelled to end with `done`",
        survivor.last(),
    )
}

async fn so_does_its_conversation(cx: &Cx) -> Checked {
    let (mut cancelled, ids) = cx.hold(cx.long_task(&[say("Half.")], "", json!({}))?).await?;
    cx.cancel(&mut cancelled, &ids.request_id).await?;
    let word = marker();
    let (mut next, _) = cx.hold(cx.scripted_task(&[Step::Sleep(20), say(&word)], continuing(&ids))?).await?;
    // Cancelling the previous task's id must not stop this task.
    cx.send_cancel(&ids.request_id).await?;
    cx.finish(&mut next).await?;
    cx.ensure_eq("the answer of the next task", cx.completed(next).await?.done.content, word)
}

async fn it_finds_the_older_of_two_in_one_conversation(cx: &Cx) -> Checked {
    let (mut older, ids) = cx.hold_task("", json!({})).await?;
    // The host may start the newer task now or later, refuse it, or end the older task to make room.
    let newer = cx.unless_refused(cx.scripted_task(&[Step::Sleep(60), say("Done.")], continuing(&ids))?);
    let cancel = async {
        sleep(Duration::from_millis(20)).await;
        cx.send_cancel(&ids.request_id).await?;
        older.ends_after_cancel().await
    };
    try_join(cancel, newer).await.map(drop)
}

async fn cancels_at_awkward_moments_do_no_harm(cx: &Cx) -> Checked {
    for millis in [0, 1, 2, 1000] {
        let (mut stream, TaskEvent { request_id: id, .. }) =
            cx.hold(cx.scripted_task(&[Step::Sleep(millis), say("Done.")], json!({}))?).await?;
        let (first, second) = join(cx.send_cancel(&id), cx.send_cancel(&id)).await;
        for reply in [first?, second?] {
            reply.ensure(reply.status < 500, "a status below 500")?;
        }
        stream.ends_after_cancel().await?;
    }
    Ok(())
}

async fn a_cancel_of_nothing_does_not_succeed(cx: &Cx) -> Checked {
    for body in ["{}", r#"{"request_id": null}"#, "{"] {
        let reply = cx.send(cx.cancel_request(json!({})).raw_json(body)).await?;
        let says_no = reply.json.as_ref().is_some_and(|json| json["success"] == false);
        reply.ensure(reply.is_refusal() || says_no, "a 4xx or `success: false`")?;
    }
    Ok(())
}
