"""The Grafana dashboard, built from the declared values with grafana-foundation-sdk."""

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from formwatch.analyzers.registry import ANALYZERS
from formwatch.catalog import SIGNALS
from formwatch.core.names import Status
from formwatch.outputs.prometheus import metric_of

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
SERVICE = 'job="formwatch", instance="$instance"'
CAMERAS = f'{SERVICE}, camera=~"$camera"'
GREY = "#6e7079"
STATUS_COLOURS = {
    Status.ALARM: "red",
    Status.MODEL_MISMATCH: "orange",
    Status.SENSOR_FAULT: "orange",
    Status.CAMERA_DOWN: "orange",
    Status.STALLED: "purple",
}
STATUSES = {
    status.value: (status.name.replace("_", " ").capitalize(), STATUS_COLOURS.get(status, GREY))
    for status in Status
}


def value_of(signal):
    """Return the query for a value, in the unit of its tag."""
    metric = metric_of(signal)
    labels = "".join(f', {name}="{value}"' for name, value in metric.labels)
    series = f"formwatch_{metric.name}{{{CAMERAS}{labels}}}"
    return series if metric.factor == 1 else f"{1 / metric.factor:g} * {series}"


def rate_of(name):
    return f"rate(formwatch_{name}{{{CAMERAS}}}[$__rate_interval])"


def query(expression, legend="{{camera}}"):
    return prometheus.Dataquery().expr(expression).legend_format(legend)


def panel(kind, title, span, height):
    return kind.Panel().title(title).datasource(SOURCE).span(span).height(height)


def mappings(names):
    results = {
        str(code): model.ValueMappingResult(text, colour) for code, (text, colour) in names.items()
    }
    return [model.ValueMap(options=results)]


def tiles(title, expression, span, legend="{{camera}}", names=None):
    """A tile for each series. The query is instant, so an old value is never shown as live."""
    return (
        panel(stat, title, span, 4)
        .with_target(query(expression, legend).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(GREY))
        .color_mode(options.BigValueColorMode.BACKGROUND)
        .graph_mode(options.BigValueGraphMode.NONE)
        .text_mode(options.BigValueTextMode.VALUE_AND_NAME)
        .mappings(mappings(names) if names else [])
        .no_value("Not known")
    )


def trend(title, queries, description="", span=8):
    chart = panel(timeseries, title, span, 7).description(description).span_nulls(False)
    chart.legend(common.VizLegendOptions().show_legend(True))
    for expression, legend in queries:
        chart.with_target(query(expression, legend).range())
    return chart


def signal_trend(signal, *beside, span=8):
    others = [SIGNALS[name] for name in (signal.limit, *beside) if name]
    queries = [(value_of(signal), "{{camera}}")]
    queries += [(value_of(other), f"{{{{camera}}}}: {other.label}") for other in others]
    title = f"{signal.label}, {signal.unit}" if signal.unit else signal.label
    return trend(title, queries, signal.description, span)


def overview():
    alive = f"formwatch_alive{{{SERVICE}}} or on (instance) 0 * up{{{SERVICE}}}"
    alarms = f"max without (job, instance) (formwatch_alarm_listed{{{SERVICE}}})"
    status, index = value_of(SIGNALS["status"]), SIGNALS["formation_index"]
    frames = {0: ("Live", GREY), 1: ("Simulated", "blue")}
    grade = f"max by (grade) (formwatch_camera_info{{{CAMERAS}}})"
    speed = f"60 * formwatch_machine_speed_meters_per_second{{{SERVICE}}}"
    return [
        tiles("Service", alive, 4, "formwatch", {1: ("Working", GREY), 0: ("Down", "red")}),
        tiles("Grade", grade, 4, "{{grade}}").text_mode(options.BigValueTextMode.NAME),
        tiles("Speed, m/min", speed, 4, "DCS"),
        tiles("Frames", value_of(SIGNALS["simulated"]), 12, names=frames),
        tiles("Status", status, 24, names=STATUSES),
        tiles("Formation index, %", value_of(index), 24).decimals(2),
        signal_trend(index, "reference_index", span=24),
        panel(statetimeline, "Status over time", 12, 7)
        .with_target(query(status).range())
        .mappings(mappings(STATUSES)),
        panel(table, "Alarm list", 12, 7).with_target(
            query(alarms, "").instant().format(PromQueryFormat.TABLE)
        ),
        trend(
            "Process variables",
            [(f"formwatch_process_variable{{{SERVICE}}}", "{{variable}}")],
            span=24,
        ),
    ]


def analyzer_panels(analyzer):
    limits = {signal.limit for signal in SIGNALS.values()} | {"formation_index"}
    numbers = [s for s in analyzer.signals if s.type is not str and s.name not in limits]
    return [signal_trend(signal) for signal in numbers]


def service_panels():
    kinds = "acquired", "scored", "invalid", "dropped", "missed"
    frames = [(rate_of(f"frames_{kind}_total"), f"{{{{camera}}}}: {kind}") for kind in kinds]
    latency = f"1000 * histogram_quantile(0.99, {rate_of('frame_latency_seconds_bucket')})"
    specks = rate_of("dirt_specks_by_size_total")
    inspected = rate_of("dirt_inspected_square_meters_total")
    by_size = f"{specks} / ignoring (from_mm2) group_left {inspected}"
    return [
        trend("Specks per m², by size", [(by_size, "{{camera}}: from {{from_mm2}} mm²")], span=24),
        trend("Frames a second", frames),
        trend("From frame to result, 99%, ms", [(latency, "{{camera}}")]),
        trend("Memory, MB", [(f"process_resident_memory_bytes{{{SERVICE}}} / 1e6", "formwatch")]),
    ]


def variable(name, series):
    return (
        dashboard.QueryVariable(name)
        .datasource(SOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def dashboard_json():
    cameras = variable("camera", f"formwatch_status{{{SERVICE}}}").multi(True).include_all(True)
    board = (
        dashboard.Dashboard("formwatch")
        .uid("formwatch")
        .refresh("10s")
        .time("now-1h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(variable("instance", 'up{job="formwatch"}'))
        .with_variable(cameras.current(model.VariableOption(text="All", value="$__all")))
    )
    rows = {"Overview": overview()}
    for analyzer in sorted(ANALYZERS, key=lambda each: each.name != "formation"):
        rows[analyzer.name.replace("_", " ").capitalize()] = analyzer_panels(analyzer)
    rows["Counters and the service"] = service_panels()
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for each in panels:
            board.with_panel(each)
    built = board.build()
    for number, each in enumerate(built.panels, 1):
        each.id_val = number
        for letter, target in zip("ABCDEFGH", getattr(each, "targets", None) or (), strict=False):
            target.ref_id = letter
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"
