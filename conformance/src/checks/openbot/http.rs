use ::http::Method;

use super::prelude::*;

checks! {
    http::FRAMING, NOTHING => header_names_have_no_case, given [guard::ORIGIN];
    http::FRAMING, EVERY_ROUTE => a_request_may_come_in_pieces, given TEXT_ARRIVES;
    http::FRAMING, EVERY_ROUTE => a_body_may_be_chunked, given TEXT_ARRIVES;
    http::FRAMING, EVERY_ROUTE => the_headers_of_common_clients_change_nothing, given TEXT_ARRIVES;
    http::ACKNOWLEDGEMENT, turns(0).changing() => a_new_chat_is_acknowledged;
    http::ACKNOWLEDGEMENT, turns(2).scripted() => an_answer_and_a_decision_are_acknowledged;
    http::METHOD, PROBES.disposable().scripted() => a_get_does_not_post;
    http::ERROR_BODY, NOTHING => replies_and_refusals_are_well_formed;
    http::JSON_REPLIES, NOTHING => replies_and_refusals_are_well_formed;
    http::NO_STORE, NOTHING => replies_and_refusals_are_well_formed;
    http::COMPRESSION, NOTHING => replies_and_refusals_are_well_formed;
    http::PATHS, NOTHING => ids_are_decoded_and_queries_ignored;
}

async fn header_names_have_no_case(cx: &Cx) -> Checked {
    for respell in [str::to_lowercase, str::to_uppercase] {
        cx.send(cx.list_request().header_case(respell)).await?.succeeds()?;
        let from_a_page = cx.list_request().header("Origin", "https://example.com").header_case(respell);
        cx.send(from_a_page).await?.is(403)?;
    }
    Ok(())
}

async fn a_request_may_come_in_pieces(cx: &Cx) -> Checked {
    every_route_takes(cx, |request| request.header_case(str::to_lowercase).framed(Framing::Cut)).await
}

async fn a_body_may_be_chunked(cx: &Cx) -> Checked {
    // Chunks of two bytes split every Chinese character.
    every_route_takes(cx, |request| request.framed(Framing::Chunked(2))).await
}

async fn the_headers_of_common_clients_change_nothing(cx: &Cx) -> Checked {
    cx.send(cx.list_request().like_a_library()).await?.succeeds()?;
    every_route_takes(cx, Request::like_a_library).await
}

// The schema and headers of every reply are checked automatically. The next checks only make sure that there are
// replies.

async fn a_new_chat_is_acknowledged(cx: &Cx) -> Checked {
    cx.agent().clear().await
}

async fn an_answer_and_a_decision_are_acknowledged(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.reply(&agent.ask(question()).await?, &["Debug"]).await?;
    agent.release(&agent.hold().await?).await.map(drop)
}

async fn replies_and_refusals_are_well_formed(cx: &Cx) -> Checked {
    let nobody = cx.agent_with_id(&random_id()).decoy(cx.plain_route());
    for request in [
        cx.list_request(),
        cx.list_request().without("Authorization"),
        cx.list_request().header("Origin", "null"),
        nobody,
    ] {
        cx.send(request).await?;
    }
    Ok(())
}

async fn a_get_does_not_post(cx: &Cx) -> Checked {
    let posts = routes_where(|route| route.method == Method::POST);
    // A host may have its own GET routes on these paths, so any status is valid. The request must just have no effect.
    every_route_refuses(cx, &posts, async |probe| probe.send_any(probe.request().method(Method::GET)).await.map(drop))
        .await
}

async fn ids_are_decoded_and_queries_ignored(cx: &Cx) -> Checked {
    let agent = cx.bystander()?;
    let plain = agent.decoy(cx.plain_route());
    let usual = cx.send(plain.clone()).await?.status;
    let encoded: String = agent.id.bytes().map(|byte| format!("%{byte:02X}")).collect();
    cx.send(cx.list_request().query("fresh=1")).await?.succeeds()?;
    for request in [plain.clone().query("fresh=1"), plain.with_first_id(|_| encoded.clone())] {
        cx.send(request).await?.is(usual)?;
    }
    Ok(())
}
