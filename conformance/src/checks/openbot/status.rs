//! The usual statuses of refusals. Every refusal in any check is compared with them. The checks here cause a few
//! refusals that need no permission.

use ::http::Method;

use super::prelude::*;

checks! {
    status::BAD_REQUEST, NOTHING => a_message_with_no_fields_gets_400, given [message::FIELDS];
    status::NOT_FOUND, NOTHING => unknown_paths_and_agents_get_404, given [agents::UNKNOWN];
    status::METHOD, NOTHING => a_get_of_a_post_route_gets_405, given [http::METHOD];
    status::CONFLICT, NOTHING => a_response_to_no_request_gets_409, given [answer::NOT_OPEN, approval::NOT_OPEN];
    status::MEDIA_TYPE, PROBES => plain_text_gets_415, given [body::MEDIA_TYPE];
}

async fn a_message_with_no_fields_gets_400(cx: &Cx) -> Checked {
    cx.send(cx.bystander()?.decoy(SendMessage::INFO)).await?.is(400).map(drop)
}

async fn unknown_paths_and_agents_get_404(cx: &Cx) -> Checked {
    let pending = ListPending::INFO.path_to(&[&cx.bystander()?.id]);
    for path in [
        format!("/{}", random_id()),
        format!("{pending}/more"),
        format!("{}/{}/more", ListAgents::INFO.path, random_id()),
    ] {
        cx.send(cx.endpoint().request(Method::GET, &path)).await?.is(404)?;
    }
    cx.send(cx.agent_with_id(&random_id()).decoy(ListPending::INFO)).await?.is(404).map(drop)
}

async fn a_get_of_a_post_route_gets_405(cx: &Cx) -> Checked {
    let request = cx.bystander()?.request(SendMessage::INFO, "").method(Method::GET);
    cx.send(request).await?.is(405).map(drop)
}

async fn a_response_to_no_request_gets_409(cx: &Cx) -> Checked {
    let agent = cx.bystander()?;
    let routes = [AnswerPrompt::INFO, RespondToApproval::INFO];
    cx.on_each(&routes, async |route| cx.send(agent.decoy(route)).await?.is(409).map(drop)).await
}

async fn plain_text_gets_415(cx: &Cx) -> Checked {
    let probe = async |probe: &Probe<'_>| probe.gets(415, probe.request().header("Content-Type", "text/plain")).await;
    every_route_refuses(cx, &[SendMessage::INFO], probe).await
}
