//! Holds all that the runner says, in each revision, to that revision's published schema.

use std::collections::{BTreeSet, HashMap};

use crate::support::*;

/// Each method, and the name in the schema of its result or, if we send it, of the message itself.
const KINDS: [(&str, &str); 24] = [
    ("initialize", "InitializeResult"),
    ("server/discover", "DiscoverResult"),
    ("ping", "EmptyResult"),
    ("logging/setLevel", "EmptyResult"),
    ("resources/subscribe", "EmptyResult"),
    ("subscriptions/listen", "SubscriptionsListenResult"),
    ("tools/list", "ListToolsResult"),
    ("tools/call", "CallToolResult"),
    ("prompts/list", "ListPromptsResult"),
    ("prompts/get", "GetPromptResult"),
    ("resources/list", "ListResourcesResult"),
    ("resources/templates/list", "ListResourceTemplatesResult"),
    ("resources/read", "ReadResourceResult"),
    ("completion/complete", "CompleteResult"),
    ("elicitation/create", "ElicitRequest"),
    ("sampling/createMessage", "CreateMessageRequest"),
    ("roots/list", "ListRootsRequest"),
    ("notifications/cancelled", "CancelledNotification"),
    ("notifications/progress", "ProgressNotification"),
    ("notifications/message", "LoggingMessageNotification"),
    ("notifications/resources/updated", "ResourceUpdatedNotification"),
    ("notifications/tools/list_changed", "ToolListChangedNotification"),
    ("notifications/prompts/list_changed", "PromptListChangedNotification"),
    ("notifications/subscriptions/acknowledged", "SubscriptionsAcknowledgedNotification"),
];

struct Judge {
    client: Client,
    compiler: boon::Compiler,
    schemas: boon::Schemas,
    base: String,
    methods: HashMap<String, String>,
    seen: BTreeSet<&'static str>,
}

impl Judge {
    fn new(revision: &str) -> Self {
        let folder = std::env::var("MCP_SCHEMAS").expect("the folder of schemas");
        let schema: Value =
            std::fs::read_to_string(format!("{folder}/{revision}.json")).unwrap().parse().unwrap();
        let base = format!(
            "urn:mcp#/{}",
            if schema["$defs"].is_object() { "$defs" } else { "definitions" }
        );
        let mut compiler = boon::Compiler::new();
        // Its own check takes the `?` of a query expression for the start of a query.
        compiler.register_format(boon::Format { name: "uri-template", func: |_| Ok(()) });
        compiler.add_resource("urn:mcp", schema).unwrap();
        let setup = Setup::new("legacy, conformance, slides, lists")
            .flags("--no-prefix --max-inline 20000");
        setup.run(&["list", "tools"]);
        let mut client = setup.spawn();
        client.capabilities = json!({ "elicitation": {}, "sampling": {}, "roots": {} });
        client.setup = Some(setup);
        let client = if revision == MODERN { client.speaking(MODERN) } else { client };
        Self {
            client,
            compiler,
            schemas: boon::Schemas::new(),
            base,
            methods: HashMap::new(),
            seen: BTreeSet::new(),
        }
    }

    fn validate(&mut self, kind: &'static str, value: &Value) {
        let schema =
            self.compiler.compile(&format!("{}/{kind}", self.base), &mut self.schemas).unwrap();
        self.schemas
            .validate(value, schema)
            .unwrap_or_else(|error| panic!("{kind}: {error:#}\n{value}"));
        self.seen.insert(kind);
    }

    fn receive(&mut self) -> Value {
        let message = self.client.receive();
        let kind = |method: &str| {
            KINDS.iter().find(|(name, _)| *name == method).unwrap_or_else(|| panic!("{method}")).1
        };
        self.validate("JSONRPCMessage", &message);
        match message["method"].as_str() {
            Some(method) => self.validate(kind(method), &message),
            None if message["result"]["resultType"] == "input_required" => {
                self.validate("InputRequiredResult", &message["result"])
            }
            None if message["error"].is_null() => {
                self.validate(kind(&self.methods[&message["id"].to_string()]), &message["result"])
            }
            None => {}
        }
        message
    }

    fn send(&mut self, method: &str, params: Value) -> Value {
        let id = self.client.send(method, params);
        self.methods.insert(id.to_string(), method.into());
        id
    }

    /// Refuses any question that comes on the way.
    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        loop {
            match self.receive() {
                question if question["method"].is_string() && !question["id"].is_null() => {
                    self.client.write_json(&json!({ "jsonrpc": "2.0", "id": question["id"], "error": { "code": -1, "message": "no" } }));
                }
                response if response["id"] == id => return response,
                _ => {}
            }
        }
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        let meta = json!({ "progressToken": 1, "io.modelcontextprotocol/logLevel": "debug" });
        self.request("tools/call", json!({ "name": name, "arguments": arguments, "_meta": meta }))
    }
}

#[test]
#[ignore = "it needs the specification's schemas: run `cargo xtask schemas FOLDER`"]
fn everything_that_the_runner_says_fits_the_schema_of_its_revision() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN] {
        let mut judge = Judge::new(revision);
        if revision == MODERN {
            judge.request("server/discover", json!({}));
            let filter = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": ["shared://one"] });
            judge.send("subscriptions/listen", json!({ "notifications": filter }));
        } else {
            let hello = json!({ "protocolVersion": revision, "capabilities": judge.client.capabilities, "clientInfo": { "name": "t", "version": "0" } });
            judge.request("initialize", hello);
            judge.request("ping", json!({}));
            judge.request("logging/setLevel", json!({ "level": "debug" }));
            judge.request("resources/subscribe", json!({ "uri": "shared://one" }));
        }
        for method in ["prompts/list", "resources/list", "resources/templates/list"] {
            judge.request(method, json!({}));
        }
        let tools = judge.request("tools/list", json!({}))["result"]["tools"].take();
        for name in tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()) {
            // These two are for later revisions than some that have elicitation.
            if name != "ask"
                && name != "fail"
                && (revision >= "2025-11-25" || !name.contains("_sep1"))
            {
                judge.call(name, json!({ "uri": "a://b", "title": "T", "presentation": 1, "slide": 1, "prompt": "P", "message": "M" }));
            }
        }
        judge.call("legacy__touch", json!({}));
        judge.call("fail", json!({ "code": 1, "message": "x".repeat(30_000) }));
        judge.call("result", json!({ "content": [], "structuredContent": [1] }));
        let link = judge
            .call("result", json!({ "structuredContent": { "a": "x".repeat(30_000) } }))
            .to_string();
        let artifact = &link[link.find("runner://").unwrap()..][..63];
        judge.call("runner__read_artifact", json!({ "uri": artifact }));
        for uri in
            [artifact, "shared://one", "test://static-binary", "legacy://size/30000", "no://such"]
        {
            judge.request("resources/read", json!({ "uri": uri }));
        }
        for bytes in ["1", "30000"] {
            judge.request("prompts/get", json!({ "name": "say", "arguments": { "bytes": bytes } }));
        }
        judge.request("completion/complete", json!({ "ref": { "type": "ref/prompt", "name": "say" }, "argument": { "name": "a", "value": "" } }));
        judge.request("no/such", json!({}));
        let awaited = [
            "ToolListChangedNotification",
            "PromptListChangedNotification",
            "ResourceUpdatedNotification",
        ];
        while !awaited.iter().all(|kind| judge.seen.contains(kind)) {
            judge.receive();
        }
        // Last, as a modern client leaves this unanswered, and a later call would wait for its expiry.
        judge.call("ask", json!({ "method": "roots/list", "params": {} }));
        if revision == MODERN {
            judge.client.close_input();
            while judge.receive()["id"].is_null() {}
        }
        assert!(judge.seen.len() >= 18, "{revision}: {:?}", judge.seen);
    }
}
