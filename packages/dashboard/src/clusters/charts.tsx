import { describeJobs, type LoadReport, type LoadSeries } from '@flotilla/core';

const height = 24;

interface ChartProps {
  title: string;
  figure: string;
  values: number[];
  unit: string;
  report: LoadReport;
}

const rounded = (value: number) => value.toLocaleString('en', { maximumFractionDigits: 1 });

/** A bar for each step, with the latest at the right edge. */
function Chart({ title, figure, values, unit, report: { steps, stepSeconds } }: ChartProps) {
  const peak = Math.max(0, ...values);
  const bars = values.map((value, index) => {
    const tall = Math.max(1, (value / peak) * height);
    return value > 0 ? `M${steps - values.length + index} ${height}v${-tall}h1v${tall}z` : '';
  });
  const span = `${rounded((steps * stepSeconds) / 60)} min`;
  return (
    <div className="chart">
      <div className="figures">
        <span className="muted">{title}</span> <strong>{figure}</strong>
      </div>
      <svg
        viewBox={`0 0 ${steps} ${height}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} over ${span}: at most ${rounded(peak)}${unit}`}
      >
        <path d={bars.join('')} />
      </svg>
      <div className="figures muted small" aria-hidden>
        <span>last {span}</span>
        <span>
          peak {rounded(peak)}
          {unit}
        </span>
      </div>
    </div>
  );
}

export function LoadCharts({ series, report }: { series: LoadSeries; report: LoadReport }) {
  const rates = series.answered.map((answered) => answered / report.stepSeconds);
  // Use the step before the last, which is still incomplete.
  const rate = rates.at(-2) ?? 0;
  const jobs = series.jobs && describeJobs({ jobs: series.jobs });
  return (
    <>
      <div className="charts">
        <Chart title="Queue depth" figure={rounded(series.queued)} values={series.depth} unit="" report={report} />
        <Chart title="Throughput" figure={`${rounded(rate)}/s`} values={rates} unit="/s" report={report} />
      </div>
      {jobs && <p className="muted small">Jobs: {jobs}</p>}
    </>
  );
}
