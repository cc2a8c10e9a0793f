//! The methods of the DevTools protocol that a guest may call.
//!
//! They are those that Playwright, Puppeteer and Lighthouse use, about a quarter of all. Before you add one, see
//! whether it takes a path, an address, another command or a device. If it does, it needs a rule in `rules`.

/// Each domain, with its methods.
const ALLOWED: [(&str, &str); 25] = [
    ("Accessibility", "disable enable getFullAXTree queryAXTree"),
    ("Audits", "disable enable"),
    ("Autofill", "enable setAddresses"),
    (
        "Browser",
        "cancelDownload close getVersion getWindowBounds getWindowForTarget grantPermissions \
        resetPermissions setContentsSize setDownloadBehavior setWindowBounds",
    ),
    (
        "CSS",
        "disable enable getComputedStyleForNode getEnvironmentVariables getMatchedStylesForNode \
        getStyleSheetText startRuleUsageTracking stopRuleUsageTracking",
    ),
    (
        "DOM",
        "describeNode disable enable focus getAttributes getBoxModel getContentQuads getDocument \
        getFrameOwner getOuterHTML pushNodeByPathToFrontend pushNodesByBackendIdsToFrontend \
        querySelector querySelectorAll requestNode resolveNode scrollIntoViewIfNeeded \
        setFileInputFiles",
    ),
    ("DOMDebugger", "getEventListeners"),
    (
        "Debugger",
        "disable enable getScriptSource removeBreakpoint resume setAsyncCallStackDepth \
        setBlackboxExecutionContexts setBlackboxPatterns setBreakpointByUrl setPauseOnExceptions \
        setSkipAllPauses",
    ),
    (
        "Emulation",
        "clearDeviceMetricsOverride clearGeolocationOverride clearIdleOverride \
        setAutoDarkModeOverride setCPUThrottlingRate setDefaultBackgroundColorOverride \
        setDeviceMetricsOverride setEmulatedMedia setEmulatedVisionDeficiency \
        setFocusEmulationEnabled setGeolocationOverride setIdleOverride setLocaleOverride \
        setScriptExecutionDisabled setTimezoneOverride setTouchEmulationEnabled \
        setUserAgentOverride",
    ),
    ("Fetch", "continueRequest continueWithAuth disable enable failRequest fulfillRequest"),
    ("HeapProfiler", "collectGarbage disable enable takeHeapSnapshot"),
    ("IO", "close read"),
    (
        "Input",
        "dispatchDragEvent dispatchKeyEvent dispatchMouseEvent dispatchTouchEvent insertText \
        setInterceptDrags",
    ),
    ("Inspector", "enable"),
    ("Log", "disable enable startViolationsReport stopViolationsReport"),
    (
        "Network",
        "clearBrowserCache clearBrowserCookies deleteCookies disable emulateNetworkConditions \
        emulateNetworkConditionsByRule enable getAllCookies getCookies getRequestPostData \
        getResponseBody getSecurityIsolationStatus loadNetworkResource overrideNetworkState \
        setAttachDebugStack setBlockedURLs setBypassServiceWorker setCacheDisabled setCookie \
        setCookies setExtraHTTPHeaders setUserAgentOverride",
    ),
    (
        "Page",
        "addScriptToEvaluateOnNewDocument bringToFront captureScreenshot close \
        createIsolatedWorld disable enable getFrameTree getLayoutMetrics getNavigationHistory \
        getResourceTree handleJavaScriptDialog navigate navigateToHistoryEntry printToPDF reload \
        removeScriptToEvaluateOnNewDocument screencastFrameAck setBypassCSP setDocumentContent \
        setFontFamilies setInterceptFileChooserDialog setLifecycleEventsEnabled \
        startScreenRecording startScreencast stopLoading stopScreenRecording stopScreencast",
    ),
    ("Performance", "disable enable getMetrics"),
    (
        "Profiler",
        "disable enable start startPreciseCoverage stop stopPreciseCoverage takePreciseCoverage",
    ),
    (
        "Runtime",
        "addBinding callFunctionOn disable enable evaluate getExceptionDetails getIsolateId \
        getProperties queryObjects releaseObject releaseObjectGroup removeBinding \
        runIfWaitingForDebugger",
    ),
    ("Security", "setIgnoreCertificateErrors"),
    (
        "Storage",
        "clearCookies clearDataForOrigin getCookies getStorageKey getUsageAndQuota setCookies",
    ),
    (
        "Target",
        "activateTarget attachToBrowserTarget attachToTarget closeTarget createBrowserContext \
        createTarget detachFromTarget disposeBrowserContext getBrowserContexts getDevToolsTarget \
        getTargetInfo getTargets setAutoAttach setDiscoverTargets",
    ),
    ("Tracing", "end start"),
    ("WebMCP", "disable enable"),
];

pub(super) fn is_allowed(method: &str) -> bool {
    let Some((domain, name)) = method.split_once('.') else { return false };
    ALLOWED
        .iter()
        .any(|(known, names)| *known == domain && names.split(' ').any(|known| known == name))
}
