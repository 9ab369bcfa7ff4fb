/** A select's options, whose values are their positions. Two labels may be alike. */
export function Options({ labels }: { labels: string[] }) {
  return [...labels.keys()].map((position) => (
    <option key={position} value={position}>
      {labels[position]}
    </option>
  ));
}
