use futures_util::future::join;

use super::prelude::*;

checks! {
    cancel::REPLY, TASKS => a_task_can_be_cancelled_as_soon_as_it_is_known;
    cancel::REPLY, SCRIPTED.disposable() => a_task_can_be_cancelled_by_the_callers_id;
    cancel::STOPS, SCRIPTED => a_sleeping_task_stops;
    cancel::STOPS, SCRIPTED.disposable() => a_talking_task_stops;
    cancel::ONLY_NAMED, SCRIPTED.disposable() => other_tasks_go_on;
    cancel::RACE, SCRIPTED.disposable() => cancels_at_awkward_moments_do_no_harm;
    cancel::MALFORMED, NOTHING.disposable() => a_cancel_of_nothing_does_not_succeed;
}

async fn a_task_can_be_cancelled_as_soon_as_it_is_known(cx: &Cx) -> Checked {
    if cx.plays(&[Step::Sleep(0)]) {
        let (_stream, ids) = cx.hold_task("", json!({})).await?;
        return cx.confirms_cancel(cx.send_cancel(&ids.request_id).await?, &ids.request_id);
    }
    let mut stream = cx.open(cx.harmless_task(json!({}))).await?;
    let id = stream.ids().await?.request_id;
    let verdict = cx.confirms_cancel(cx.send_cancel(&id).await?, &id);
    stream.ends_after_cancel().await?;
    match (verdict, stream.last()) {
        // The task may have ended before the cancel came. Only a script can hold it.
        (Err(_), Some(_)) => cx.script(&[Step::Sleep(0)]).map(drop),
        (verdict, _) => verdict,
    }
}

async fn a_task_can_be_cancelled_by_the_callers_id(cx: &Cx) -> Checked {
    let id = marker();
    let _task = cx.hold_task("", json!({ "request_id": id })).await.given(&[ids::REQUEST])?;
    cx.confirms_cancel(cx.send_cancel(&id).await?, &id).given(&[ids::REQUEST])
}

async fn a_sleeping_task_stops(cx: &Cx) -> Checked {
    let too_late = marker();
    let (mut stream, ids) = cx.hold_task(&too_late, json!({})).await?;
    cx.cancel(&mut stream, &ids.request_id).await?;
    let said = format!("{}{:?}", stream.content(), stream.last());
    cx.ensure(!said.contains(&too_late), "nothing of what the task would have said later", stream.last())
}

async fn a_talking_task_stops(cx: &Cx) -> Checked {
    let for_ever = repeat(100_000, [say("more and more "), Step::Sleep(5)]);
    let mut stream = cx.open(cx.scripted_task(&[for_ever], json!({}))?).await.given(&[stream::LIVE])?;
    let ids = stream.ids().await?;
    stream
        .read_until(stream::LIVE, "`content` while the task runs", |events| events.len() > 3)
        .await
        .given(&[event::CONTENT])?;
    cx.cancel(&mut stream, &ids.request_id).await
}

async fn other_tasks_go_on(cx: &Cx) -> Checked {
    let (stem, finished) = (marker(), cx.plain_conversation().await?);
    let cancel_strangers = async || {
        for id in [&ghost(), &finished.request_id, &stem[..stem.len() - 1], ""] {
            cx.send_cancel(id).await?;
        }
        cx.send(cx.cancel_request(json!({}))).await.map(drop)
    };
    if cx.tasks_take_turns().await {
        cx.leave_untried(SIDE_BY_SIDE);
        let (mut only, ids) = cx.hold_task("", json!({ "request_id": stem })).await?;
        cancel_strangers().await?;
        return cx.cancel(&mut only, &ids.request_id).await.blaming(cancel::ONLY_NAMED, cancel::REPLY);
    }
    let (mut before, before_ids) = cx.hold_task("", json!({ "request_id": format!("{stem}-1") })).await?;
    let (mut named, named_ids) =
        cx.hold_task("", json!({ "request_id": stem, "topic_id": before_ids.topic_id })).await?;
    let (mut after, after_ids) = cx.hold_task("", json!({})).await?;

    cancel_strangers().await?;
    // A task is still running if it can be cancelled. The middle one goes first, being neither oldest nor newest.
    for (stream, ids) in [(&mut named, named_ids), (&mut before, before_ids), (&mut after, after_ids)] {
        let was_running = cx.confirms_cancel(cx.send_cancel(&ids.request_id).await?, &ids.request_id);
        was_running.given(&[cancel::REPLY])?;
        stream.ends_after_cancel().await?;
    }
    // A host may confirm any cancel at all, so one more task has to live through them to its end.
    let mut survivor = cx.open(cx.scripted_task(&[Step::Sleep(100), say("Still here.")], json!({}))?).await?;
    survivor.ids().await?;
    let (mut doomed, ids) = cx.hold_task("", json!({})).await?;
    cx.send_cancel(&ghost()).await?;
    cx.cancel(&mut doomed, &ids.request_id).await.blaming(cancel::ONLY_NAMED, cancel::REPLY)?;
    cx.finish(&mut survivor).await.blaming(cancel::ONLY_NAMED, stream::ENDING)?;
    cx.ensure(
        matches!(survivor.last(), Some(Event::Done(_))),
        "a task that was not cancelled to end with `done`",
        survivor.last(),
    )
}

async fn cancels_at_awkward_moments_do_no_harm(cx: &Cx) -> Checked {
    for millis in [0, 1, 2, 1000] {
        let mut stream = cx.open(cx.scripted_task(&[Step::Sleep(millis), say("Done.")], json!({}))?).await?;
        let id = stream.ids().await?.request_id;
        let (first, second) = join(cx.send_cancel(&id), cx.send_cancel(&id)).await;
        for reply in [first?, second?] {
            reply.ensure(reply.status < 500, "no error of the host's own")?;
        }
        stream.ends_after_cancel().await.blaming(cancel::RACE, stream::ENDING)?;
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
