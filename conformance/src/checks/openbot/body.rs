use agentwire_spec::JSON;

use super::prelude::*;

checks! {
    body::MEDIA_TYPE, PROBES => other_media_types_are_refused;
    body::MEDIA_TYPE, EVERY_ROUTE => a_charset_is_allowed, given TEXT_ARRIVES;
    body::JSON, PROBES => what_is_not_a_json_object_is_refused;
    body::JSON, EVERY_ROUTE => indented_and_escaped_json_is_read, given TEXT_ARRIVES;
    body::SIZE, PROBES => one_byte_too_many_gets_413;
    body::SIZE, PROBES => the_limit_counts_bytes_not_characters;
    body::SIZE, EVERY_ROUTE => the_largest_body_is_accepted, given TEXT_ARRIVES;
    body::HUGE, NOTHING => a_build_log_gets_its_413, given [body::SIZE];
    body::UTF8, PROBES.disposable() => a_body_in_gbk_is_refused;
    body::UNKNOWN_FIELDS, EVERY_ROUTE => a_field_from_the_future_is_ignored, given TEXT_ARRIVES;
}

async fn other_media_types_are_refused(cx: &Cx) -> Checked {
    let near_misses = [format!("{JSON}p"), format!("text/plain; note={JSON}")];
    let others = ["text/plain", "application/x-www-form-urlencoded", &near_misses[0], &near_misses[1]];
    every_route_refuses(cx, &body_routes(), async |probe| {
        for media_type in others {
            probe.gets_documented(415, probe.request().header("Content-Type", media_type)).await?;
        }
        probe.gets_documented(415, probe.request().without("Content-Type")).await
    })
    .await
}

async fn a_charset_is_allowed(cx: &Cx) -> Checked {
    every_route_takes(cx, |request| request.header("Content-Type", format!("{JSON}; charset=utf-8"))).await
}

async fn what_is_not_a_json_object_is_refused(cx: &Cx) -> Checked {
    every_route_refuses(cx, &body_routes(), async |probe| {
        let valid = String::from_utf8_lossy(&probe.request().body).into_owned();
        let unclosed = &valid[..valid.len() - 1];
        for broken in
            [unclosed.to_owned(), format!("{unclosed},}}"), format!("{valid} and more"), "payload=done".into()]
        {
            probe.gets_documented(400, probe.request().raw_json(broken)).await?;
        }
        for other in ["null".into(), "7".into(), "\"text\"".into(), "[]".into(), format!("[{valid}]")] {
            probe.is_refused(400, probe.request().raw_json(other)).await?;
        }
        Ok(())
    })
    .await
}

async fn indented_and_escaped_json_is_read(cx: &Cx) -> Checked {
    every_route_takes(cx, Request::respelled).await
}

async fn one_byte_too_many_gets_413(cx: &Cx) -> Checked {
    every_route_refuses(cx, &body_routes(), async |probe| {
        let large = probe.request().padded_to(BODY_BYTES + 1);
        probe.gets(413, large.clone()).await?;
        probe.gets(413, large.framed(Framing::Chunked(4096))).await
    })
    .await
}

async fn the_limit_counts_bytes_not_characters(cx: &Cx) -> Checked {
    let wide = "字".repeat(BODY_BYTES / 3 + 1);
    every_route_refuses(cx, &[SendMessage::INFO], async |probe| {
        let field = if probe.is_live() { "text" } else { "note" };
        probe.gets(413, probe.request().with_field(field, wide.as_str())).await
    })
    .await
}

async fn the_largest_body_is_accepted(cx: &Cx) -> Checked {
    every_route_takes(cx, |request| request.padded_to(BODY_BYTES)).await
}

async fn a_build_log_gets_its_413(cx: &Cx) -> Checked {
    let huge = cx.bystander()?.decoy(SendMessage::INFO).padded_to(5_000_000);
    // A dropped connection is charged to this requirement. A crash is still reported as a crash.
    cx.send_under(body::HUGE, huge).await?.is(413).map(drop)
}

async fn a_body_in_gbk_is_refused(cx: &Cx) -> Checked {
    let body = [br#"{"payload":""#.as_slice(), b"\xc4\xe3\xba\xc3", br#""}"#].concat();
    every_route_refuses(cx, &[RunRoutine::INFO], async |probe| {
        probe.is_refused(400, probe.request().raw_json(body.clone())).await
    })
    .await
}

async fn a_field_from_the_future_is_ignored(cx: &Cx) -> Checked {
    let takes_no_other_field = |request: &Request| {
        request
            .route
            .and_then(|route| route.request)
            .is_some_and(|schema| schema().json()["additionalProperties"] == false)
    };
    every_route_takes(cx, |request| match takes_no_other_field(&request) {
        true => request,
        false => request.with_field("fromTheFuture", true),
    })
    .await
}
