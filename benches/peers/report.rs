//! The table and the chart.

use crate::workloads::{Kind, Workload};
use crate::{LIMITS, OURS};

/// One contender's samples of one workload, sorted.
pub struct Samples {
    pub contender: String,
    pub values: Vec<f64>,
}

impl Samples {
    fn median(&self) -> f64 {
        self.values[self.values.len() / 2]
    }

    /// The median, and half the distance between the quartiles as a percentage of it.
    fn cell(&self) -> String {
        let (median, quarter) = (self.median(), self.values.len() / 4);
        let range = self.values[self.values.len() - 1 - quarter] - self.values[quarter];
        let spread = 50.0 * range / median.max(f64::MIN_POSITIVE);
        let decimals = usize::from(median < 100.0) + usize::from(median < 10.0);
        format!("{median:.decimals$} ±{spread:.0}%")
    }
}

pub struct Row {
    pub workload: Workload,
    pub samples: Vec<Samples>,
}

impl Row {
    fn of(&self, contender: &str) -> Option<&Samples> {
        self.samples.iter().find(|it| it.contender == contender)
    }

    /// How many times better we are than the best peer. Near zero, a ratio would be noise.
    fn ratio(&self) -> Option<f64> {
        if matches!(self.workload.kind, Kind::Idle | Kind::MemoryAfter) {
            return None;
        }
        let ours = self.of(OURS)?.median();
        let is_peer = |it: &&Samples| it.contender != OURS && !LIMITS.contains(&&*it.contender);
        let ratios = self.samples.iter().filter(is_peer).map(|peer| {
            match self.workload.unit.more_is_better() {
                true => ours / peer.median(),
                false => peer.median() / ours,
            }
        });
        ratios.min_by(f64::total_cmp)
    }

    pub fn print(&self, contenders: &[String]) {
        let ratio = self.ratio().map(|ratio| format!("**{ratio:.2}**"));
        let cell = |name: &String| self.of(name).map(Samples::cell).unwrap_or_default();
        println!(
            "| {} | {} | {} | {} |",
            self.workload.name,
            self.workload.unit.label(),
            ratio.unwrap_or_default(),
            contenders.iter().map(cell).collect::<Vec<_>>().join(" | "),
        );
    }
}

pub fn print_header(contenders: &[String]) {
    println!("| Workload | Unit | Ratio | {} |", contenders.join(" | "));
    println!("|---|---|{}", "--:|".repeat(contenders.len() + 1));
}

pub fn print_summary(rows: &[Row]) {
    let tiny = rows.iter().filter(|row| row.workload.kind == Kind::Tiny);
    let logs: Vec<_> = tiny.filter_map(Row::ratio).map(f64::ln).collect();
    if !logs.is_empty() {
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        println!(
            "\nTiny tasks, geometric mean of {} ratios: {mean:.2}",
            logs.len()
        );
    }
}

/// Each ratio as a bar on a logarithmic axis, to the left of 1 for a loss.
pub fn chart(rows: &[Row]) -> String {
    let x = |ratio: f64| 330.0 + 80.0 * ratio.log2();
    let ratios = rows
        .iter()
        .filter_map(|row| Some((&row.workload.name, row.ratio()?)));
    let (mut bars, mut y) = (String::new(), 40);
    for (name, ratio) in ratios {
        y += 18;
        let (left, right) = (x(ratio.min(1.0)), x(ratio.max(1.0)));
        let colour = if ratio < 1.0 { "#c0392b" } else { "#2874a6" };
        bars += &format!(
            "<text x='190' y='{y}' text-anchor='end'>{name}</text>\
             <rect x='{left:.0}' y='{}' width='{:.0}' height='13' fill='{colour}'/>\
             <text x='{:.0}' y='{y}'>{ratio:.2}</text>\n",
            y - 11,
            right - left,
            right + 5.0,
        );
    }
    let axis = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0].map(|ratio| {
        let x = x(ratio);
        format!(
            "<path d='M{x} 44V{}' stroke='#ccc'/>\
             <text x='{x}' y='38' text-anchor='middle'>{ratio}×</text>\n",
            y + 6
        )
    });
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{}' \
         font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='10' y='18' font-weight='bold'>How many times better poolspec is than the best \
         peer</text>\n{}{bars}</svg>\n",
        y + 16,
        axis.concat(),
    )
}
