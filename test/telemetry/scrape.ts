/** What processes answer at `/metrics`, together. */
export async function scrape(urls: string[], key?: string) {
  const texts = await Promise.all(
    urls.map(async (url) => {
      const response = await fetch(`${url}/metrics`, { headers: key ? { authorization: `Bearer ${key}` } : {} });
      if (!response.ok) throw new Error(`${url}/metrics answered ${response.status}`);
      return response.text();
    }),
  );
  return parseMetrics(texts.join("\n"));
}

export function parseMetrics(text: string) {
  const samples = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = "", value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, label, is]) => [label, is])),
    value: Number(value),
  }));
  const values = (name: string, labels = {}) =>
    samples
      .filter(
        (sample) => sample.name === name && Object.entries(labels).every(([key, is]) => sample.labels[key] === is),
      )
      .map((sample) => sample.value);
  return {
    text,
    samples,
    /** The metrics that are declared, whether or not they have a sample yet. */
    declared: new Set([...text.matchAll(/^# TYPE (\w+) /gm)].map(([, name]) => name)),
    values,
    /** Nothing where there is no such series. */
    sum: (name: string, labels = {}) => values(name, labels).reduce((sum = 0, value) => sum + value, undefined),
  };
}
