use super::prelude::*;

checks! {
    guard::ORIGIN, NOTHING => a_web_page_cannot_post;
    guard::HOST, NOTHING => a_rebound_name_cannot_post;
    guard::MEDIA_TYPE, NOTHING => a_form_cannot_post;
}

/// Expects a task with this header to be refused. A task without a prompt is refused anyway, so only the exact `status`
/// shows that the header was the reason.
async fn is_refused_with(cx: &Cx, header: &str, value: &str, status: u16) -> Checked {
    if !cx.run.options.disposable {
        if cx.refusal(cx.task(json!({})).header(header, value)).await? == Refusal::Status(status) {
            return Ok(());
        }
        if !cx.run.options.tasks {
            return skip("needs --tasks");
        }
    }
    cx.spend_task()?;
    cx.refuses(cx.harmless_task(json!({})).header(header, value)).await
}

async fn a_web_page_cannot_post(cx: &Cx) -> Checked {
    is_refused_with(cx, "Origin", "https://example.com", 403).await
}

async fn a_rebound_name_cannot_post(cx: &Cx) -> Checked {
    is_refused_with(cx, "Host", &format!("127.0.0.1.example.com:{}", cx.endpoint().address.port()), 403).await
}

async fn a_form_cannot_post(cx: &Cx) -> Checked {
    is_refused_with(cx, "Content-Type", "text/plain", 415).await
}
