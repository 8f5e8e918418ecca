<bif><network>
<probability><for>b</for><given>a</given>
<entry><value>x</value><table>1 0</table></entry><default><table>.5 .5</table></default></probability>
<variable><name>a</name><type>discrete</type><value>x</value><value>y</value></variable>
<variable><name>b</name><value>x</value><value>y</value></variable>
<probability><for>a</for><table>0.25 0.75</table></probability>
</network></bif>
