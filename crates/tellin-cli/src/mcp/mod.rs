//! `tellin mcp`: one sandbox as a server of the Model Context Protocol, on the standard streams.

mod tools;

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tellin::CancelToken;
use tellin_door::{Door, Hooks, Object, Params};
use tokio::sync::{Mutex, watch};

use self::tools::Toolbox;
use crate::{Refusal, flags, server};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const PROGRESS_LENGTH: usize = 200;

struct Handler {
    tools: Vec<Tool>,
    /// Its lock is fair, so calls run in the order that they came.
    toolbox: Arc<Mutex<Toolbox>>,
}

pub(crate) fn run() -> Result<u8, Refusal> {
    let about = "Serve one sandbox to an MCP client on the standard streams. See `tellin docs mcp`.";
    let own = vec![flags::switch("apply", "Offer a tool that writes the overlays' changes to the host").long("apply")];
    let server::Settings { first, parsed, .. } = server::settings("mcp", about, own)?;
    let (door, longest_run) = (Door::open(first.clone())?, first.policy.timeout_limit());
    let toolbox = Toolbox::new(door.clone(), longest_run);
    let tools = serde_json::from_value(toolbox.list(parsed.matches.get_flag("apply"))?).map_err(failure)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(failure)?;
    let served = runtime.block_on(async {
        let handler = Handler { tools, toolbox: Arc::new(Mutex::new(toolbox)) };
        handler.serve(rmcp::transport::stdio()).await.map_err(failure)?.waiting().await.map_err(failure)
    });
    let closed = door.call("destroy", Params::default(), Hooks::default());
    // The thread that reads standard input may be blocked there.
    runtime.shutdown_background();
    served.and(closed.map(|_| 0).map_err(failure))
}

fn failure(error: impl std::fmt::Display) -> Refusal {
    Refusal(1, format!("mcp: {error}"))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.server_info = Implementation::new("tellin", env!("CARGO_PKG_VERSION"));
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.tools.iter().any(|tool| tool.name == request.name) {
            return Err(ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None));
        }
        let mut toolbox = self.toolbox.clone().lock_owned().await;
        if context.ct.is_cancelled() {
            return Ok(CallToolResult::error(vec![ContentBlock::text("cancelled")]).into());
        }
        let (token, (sender, latest)) = (CancelToken::new(), watch::channel(String::new()));
        let on_output = Box::new(move |_, bytes: &[u8]| {
            let line = bytes.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            sender.send_replace(String::from_utf8_lossy(&line[..line.len().min(PROGRESS_LENGTH)]).into_owned());
        });
        let hooks =
            Hooks { object: Some(Object::Token(token.clone())), on_output: Some(on_output), ..Hooks::default() };
        let arguments = request.arguments.unwrap_or_default().into();
        let mut work = tokio::task::spawn_blocking(move || toolbox.call(&request.name, arguments, hooks));
        let (progress_token, started) = (context.meta.get_progress_token(), std::time::Instant::now());
        let result = loop {
            tokio::select! {
                result = &mut work => break result.map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
                () = context.ct.cancelled(), if !token.is_cancelled() => token.cancel(),
                () = tokio::time::sleep(PROGRESS_INTERVAL), if !token.is_cancelled() => {
                    let Some(progress_token) = progress_token.clone() else { continue };
                    let progress = ProgressNotificationParam::new(progress_token, started.elapsed().as_secs_f64());
                    let progress = progress.with_message(latest.borrow().clone());
                    // A client that has gone ends the service.
                    let _ = context.peer.notify_progress(progress).await;
                }
            }
        };
        Ok(CallToolResponse::from(match result {
            Ok(tools::Done { text, structured, is_error }) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                (result.structured_content, result.is_error) = (Some(structured), Some(is_error));
                result
            }
            Err(fault) => CallToolResult::error(vec![ContentBlock::text(fault.to_string())]),
        }))
    }
}
