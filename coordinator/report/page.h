// The fixed parts of the report.
#pragma once

#include <string_view>

namespace sepset {

inline constexpr std::string_view kPageStart = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<style>
* { box-sizing: border-box; print-color-adjust: exact; }
body { max-width: 84rem; margin: 0 auto; padding: 1.5rem; background: #f5f7fa; color: #1f2933;
       font: 14px/1.4 system-ui, Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.5rem; }
h2 { margin: 0 0 .6rem; font-size: 1.05rem; }
h3 { margin: 0; font-size: 1em; }
p { margin: .5rem 0 0; }
p, small, summary, .before, .change { color: #52606d; }
.summary { margin: 0 0 1rem; }
.overview { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
            gap: 0 1rem; }
.overview > div { display: flex; flex-direction: column; }
.overview > div > :last-child { flex: 1; }
.overview section, article { padding: .8rem 1rem; border: 1px solid #d9e0e7; border-radius: 8px;
                             background: white; }
.overview section { margin-bottom: 1rem; }
figure { margin: 0; text-align: center; }
svg { max-width: 100%; height: auto; }
summary { margin-top: .5rem; cursor: pointer; }
ul { display: flex; flex-wrap: wrap; gap: .3rem; margin: 0; padding: 0; list-style: none;
     max-height: 26rem; overflow-y: auto; }
li { padding: .1rem .5rem; border-radius: 4px; background: #e8f0fa; }
table { width: 100%; border-collapse: collapse; }
th { padding-right: .5rem; font-weight: normal; text-align: left; }
details th { white-space: nowrap; vertical-align: top; font-weight: bold; }
.chart { table-layout: fixed; }
.chart th { width: 30%; }
.overview .chart th { width: 45%; }
.chart td { width: 4.7em; text-align: right; white-space: nowrap;
            font-variant-numeric: tabular-nums; }
.overview .chart td:last-child { width: 5.5em; }
.chart td.bars { width: auto; }
i { display: block; height: 9px; border-radius: 0 2px 2px 0; }
.prior { height: 5px; margin-bottom: 1px; background: #b4bec8; }
.posterior { background: #2b6cb0; }
.key { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem 1rem; margin: 0 0 .8rem; }
.key i { display: inline-block; width: 1.5rem; margin-right: .3rem; vertical-align: middle; }
input { width: 16rem; margin-left: auto; padding: .3rem .5rem; border: 1px solid #b4bec8;
        border-radius: 4px; font: inherit; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr));
         gap: .7rem; }
article { break-inside: avoid; content-visibility: auto; contain-intrinsic-size: auto 9rem; }
header { display: grid; grid-template-columns: 1fr auto; gap: 0 .5rem; margin-bottom: .3rem; }
@media print { body { background: none; } input { display: none; } ul { max-height: none; } }
</style>
)html";

inline constexpr std::string_view kBeliefsKey = R"html(<p class=key>
<span><i class=prior></i>prior</span><span><i class=posterior></i>posterior</span>
<span>Δ is the probability that has moved between states. Observed variables are listed above.</span>
<input type=search placeholder="Filter by variable or agent" aria-label="Filter by variable or agent">
</p>
)html";

inline constexpr std::string_view kPageEnd = R"html(<script>
document.querySelector("input").addEventListener("input", ({target}) => {
  const wanted = target.value.trim().toLowerCase();
  for (const card of document.querySelectorAll("article")) {
    const names = [...card.querySelectorAll("h3, small")];
    card.hidden = !names.some(name => name.textContent.toLowerCase().includes(wanted));
  }
});
</script>
</html>
)html";

}  // namespace sepset
