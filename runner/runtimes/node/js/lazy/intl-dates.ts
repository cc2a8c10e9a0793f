// Intl.DateTimeFormat, with every time zone.

import "@formatjs/intl-datetimeformat/polyfill-force.js";
import "./zones-on-demand.ts";
import "@formatjs/intl-datetimeformat/add-all-tz.js";
